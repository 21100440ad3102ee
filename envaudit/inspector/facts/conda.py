"""What conda says it installed."""

from __future__ import annotations

import os
import re
from functools import lru_cache
from typing import Container, NamedTuple

from ...common.names import channel_name
from .files import list_folder, read_bytes

_METADATA_END = re.compile(rb'-info(?=(?:/METADATA|/PKG-INFO)?")')
_CHANNEL = re.compile(rb'"channel":\s*"([^"]*)"')


class CondaPackage(NamedTuple):
    version: str
    build: str
    record: str  # the path of its file in conda-meta


class Details(NamedTuple):
    channel: str
    metadata_folders: set[str]


@lru_cache(maxsize=None)
def installed(prefix: str) -> dict[str, CondaPackage]:
    """Return conda's packages in an environment, by conda's names for them."""
    packages = {}
    for file in list_folder(prefix, "conda-meta"):
        if file.endswith(".json") and file.count("-") >= 2:
            name, version, build = file[: -len(".json")].rsplit("-", 2)
            packages[name] = CondaPackage(version, build, os.path.join(prefix, "conda-meta", file))
    return packages


def key(name: str, distributions: Container[str]) -> str:
    """Return the name to list a native package under. conda's tzdata, for one, is not PyPI's."""
    return f"{name} (conda)" if name in distributions else name


def details(package: CondaPackage) -> Details:
    """Return a package's channel, and the folders of Python metadata that it installed.

    The record is searched, since parsing the megabytes that list its files takes far longer.
    """
    text = read_bytes(package.record)
    folders = set()
    for end in _METADATA_END.finditer(text):
        start = text.rfind(b'"', 0, end.start()) + 1
        parent, _, folder = text[start : end.end()].decode().rpartition("/")
        if parent.endswith("site-packages"):
            folders.add(folder)
    channel = _CHANNEL.search(text)
    return Details(channel_name(channel.group(1).decode() if channel else ""), folders)
