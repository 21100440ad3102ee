"""Finds installed Python distributions. importlib.metadata would do, but Python 3.7 lacks it."""

from __future__ import annotations

import json
import os
import re
import sys
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from .files import list_folder, read_text


class Distribution(NamedTuple):
    name: str
    version: str
    metadata: str  # the path of its .dist-info or .egg-info

    @property
    def folder(self) -> str:
        return os.path.dirname(self.metadata)

    @property
    def is_editable(self) -> bool:
        # conda's packages come with the direct_url.json of whoever built them.
        says_so = (
            re.search(r'"editable":\s*true', self.read("direct_url.json")) and self.read("INSTALLER").strip() != "conda"
        )
        is_develop = self.metadata.endswith(".egg-info") and not self.folder.endswith(("-packages", ".egg"))
        return bool(says_so) or is_develop

    @property
    def is_from_the_system(self) -> bool:
        named = self.read("INSTALLER").strip().lower()
        return named in ("debian", "dpkg", "rpm") or (not named and self.folder.startswith(("/usr/lib", "/System")))

    @property
    def source_folder(self) -> str:
        """The project's folder, for an editable install that names it."""
        if not self.is_editable:
            return ""
        from urllib.parse import unquote, urlsplit

        with suppress(ValueError, KeyError):
            path = unquote(urlsplit(json.loads(self.read("direct_url.json"))["url"]).path)
            return os.path.realpath(path.lstrip("/") if re.match("/[A-Za-z]:", path) else path)
        return ""

    def read(self, file: str) -> str:
        return read_text(self.metadata, file)


def normalise(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).strip("-").lower()


@lru_cache(maxsize=None)
def find_all() -> dict[str, list[Distribution]]:
    """Every copy of each distribution, in the order of sys.path."""
    found: dict[str, list[Distribution]] = {}
    for folder in dict.fromkeys(map(os.path.realpath, sys.path)):
        for entry in list_folder(folder):
            # pip leaves ~name folders behind when it is interrupted.
            if entry.endswith((".dist-info", ".egg-info", "EGG-INFO")) and not entry.startswith("~"):
                distribution = _read(os.path.join(folder, entry))
                if distribution:
                    found.setdefault(distribution.name, []).append(distribution)
    return {name: _without_leftovers(copies) for name, copies in found.items()}


def is_inside(path: str, folder: str) -> bool:
    return bool(folder) and (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)


def _without_leftovers(copies: list[Distribution]) -> list[Distribution]:
    """Making an editable install leaves an .egg-info in the project, which is no second copy of it."""
    if len(copies) == 1:
        return copies
    projects = [copy.source_folder for copy in copies]
    return [
        copy
        for copy in copies
        if not (copy.metadata.endswith(".egg-info") and any(is_inside(copy.folder, project) for project in projects))
    ]


def _read(metadata: str) -> Distribution | None:
    text = read_text(metadata, "METADATA") or read_text(metadata, "PKG-INFO") or read_text(metadata)
    name, version = (re.search(rf"^{field}: *(\S+)", text, re.MULTILINE) for field in ("Name", "Version"))
    return Distribution(normalise(name.group(1)), version.group(1), metadata) if name and version else None


def third_party_modules() -> list[str]:
    files = {name: getattr(module, "__file__", None) for name, module in list(sys.modules.items()) if "." not in name}
    return sorted(name for name, file in files.items() if isinstance(file, str) and "-packages" in file)
