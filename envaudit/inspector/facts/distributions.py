"""Finds installed Python distributions. importlib.metadata would do, but Python 3.7 lacks it."""

from __future__ import annotations

import json
import os
import re
import sys
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from ...common.names import normalise
from .files import list_folder, read_text

_REQUIREMENT = re.compile(r"\nRequires-Dist: *([\w.-]+)(.*)")
_FOR_DEVELOPMENT = re.compile(r"test|dev|doc|lint|bench|example|typing|quality|all")


class Distribution(NamedTuple):
    name: str
    version: str
    metadata: str  # the path of its .dist-info or .egg-info
    requires: list[str]  # the names of what it needs, without any extras
    extras: list[str]  # the names of what it can use, apart from tools for its own development

    @property
    def folder(self) -> str:
        return os.path.dirname(self.metadata)

    @property
    def is_editable(self) -> bool:
        if self.metadata.endswith(".egg-info") and not self.folder.endswith(("-packages", ".egg")):
            return True  # as `setup.py develop` leaves it
        says_so = re.search(r'"editable":\s*true', self.read("direct_url.json"))
        # conda's packages come with the direct_url.json of whoever built them.
        return bool(says_so) and self.read("INSTALLER").strip() != "conda"

    @property
    def is_from_the_system(self) -> bool:
        installer = self.read("INSTALLER").strip().lower()
        if installer:
            return installer in ("debian", "dpkg", "rpm")
        return self.folder.startswith(("/usr/lib", "/System"))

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


@lru_cache(maxsize=None)
def find_all() -> dict[str, list[Distribution]]:
    """Return every copy of each distribution, in the order of sys.path."""
    found: dict[str, list[Distribution]] = {}
    for folder in dict.fromkeys(map(os.path.realpath, sys.path)):
        for entry in list_folder(folder):
            # pip leaves ~name folders behind when it is interrupted.
            if entry.endswith((".dist-info", ".egg-info", "EGG-INFO")) and entry[0] != "~":
                distribution = _read(os.path.join(folder, entry))
                if distribution:
                    found.setdefault(distribution.name, []).append(distribution)
    return {name: _without_leftovers(copies) for name, copies in found.items()}


def is_inside(path: str, folder: str) -> bool:
    return bool(folder) and (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)


def third_party_modules() -> list[str]:
    """Return the top-level modules that this process has imported from installed packages."""
    names = []
    for name, module in list(sys.modules.items()):
        if "." not in name:
            file = getattr(module, "__file__", None)
            if isinstance(file, str) and "-packages" in file:
                names.append(name)
    return sorted(names)


def _without_leftovers(copies: list[Distribution]) -> list[Distribution]:
    """Making an editable install leaves an .egg-info in the project, which is no second copy."""
    if len(copies) == 1:
        return copies
    projects = [copy.source_folder for copy in copies]
    kept = []
    for copy in copies:
        is_in_a_project = any(is_inside(copy.folder, project) for project in projects)
        if not (copy.metadata.endswith(".egg-info") and is_in_a_project):
            kept.append(copy)
    return kept


def _read(metadata: str) -> Distribution | None:
    """Search the header, since the `email` parser would double the time of --facts-only."""
    text = read_text(metadata, "METADATA") or read_text(metadata, "PKG-INFO") or read_text(metadata)
    name = re.search(r"^Name: *(\S+)", text, re.MULTILINE)
    version = re.search(r"^Version: *(\S+)", text, re.MULTILINE)
    if not (name and version):
        return None
    requires, extras = set(), set()
    for required, conditions in _REQUIREMENT.findall(text):
        if "extra" not in conditions:
            requires.add(normalise(required))
        elif not _FOR_DEVELOPMENT.search(conditions):
            extras.add(normalise(required))
    own = normalise(name.group(1))
    return Distribution(own, version.group(1), metadata, sorted(requires), sorted(extras - {own}))
