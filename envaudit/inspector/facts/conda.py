"""What conda says it installed."""

from __future__ import annotations

import os
import re
from functools import lru_cache
from typing import Container, NamedTuple

from ..privacy import scrub
from .files import list_folder, read_text

_METADATA_FOLDER = re.compile(r'site-packages(?:/|\\\\)([^/\\"]+\.(?:dist|egg)-info)')
_CHANNEL = re.compile(r'"channel":\s*"([^"]*)"')
_SUBDIR = re.compile(r"/(?:noarch|(?:linux|osx|win)-\w+)/?$")


class CondaPackage(NamedTuple):
    version: str
    build: str
    record: str  # the path of its file in conda-meta


class Details(NamedTuple):
    channel: str
    metadata_folders: set[str]


@lru_cache(maxsize=None)
def installed(prefix: str) -> dict[str, CondaPackage]:
    packages = {}
    for file in list_folder(prefix, "conda-meta"):
        if file.endswith(".json") and file.count("-") >= 2:
            name, version, build = file[: -len(".json")].rsplit("-", 2)
            packages[name] = CondaPackage(version, build, os.path.join(prefix, "conda-meta", file))
    return packages


def key(name: str, distributions: Container[str]) -> str:
    """conda's tzdata, for one, is not PyPI's, and an environment may hold both."""
    return f"{name} (conda)" if name in distributions else name


def details(package: CondaPackage) -> Details:
    """Searches the record, since parsing the megabytes that list its files would take several times as long."""
    text = read_text(package.record)
    channel = _CHANNEL.search(text)
    return Details(channel_name(channel.group(1) if channel else ""), set(_METADATA_FOLDER.findall(text)))


def channel_name(address: str) -> str:
    """Only the last word of an address, which leaves out the host, credentials and any `/t/TOKEN`."""
    if address.startswith(("file:", "/")):
        return "local"
    path = re.sub(r"^\w+://[^/]*|/t/[^/]+|/label/[^/]+|[?#].*", "", address)
    return scrub(_SUBDIR.sub("", path).rstrip("/").rpartition("/")[2]) or ("private" if address else "")
