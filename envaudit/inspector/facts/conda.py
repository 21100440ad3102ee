"""What conda says it installed."""

from __future__ import annotations

import os
import re
from functools import lru_cache
from typing import Container, NamedTuple

from ..privacy import scrub
from .files import list_folder, read_bytes

_METADATA_END = re.compile(rb'-info(?=(?:/METADATA|/PKG-INFO)?")')
_CHANNEL = re.compile(rb'"channel":\s*"([^"]*)"')
_SUBDIR = re.compile(r"/(?:noarch|(?:linux|osx|win)-\w+)/?$")
# These say nothing of a user or a host, even one that is called conda, pytorch or nvidia.
_PUBLIC_CHANNELS = {
    "anaconda",
    "bioconda",
    "conda-forge",
    "defaults",
    "fastai",
    "huggingface",
    "intel",
    "main",
    "nvidia",
    "pyg",
    "pytorch",
    "pytorch-nightly",
    "r",
    "rapidsai",
    "xformers",
}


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
    text = read_bytes(package.record)
    channel = _CHANNEL.search(text)
    paths = (text[text.rfind(b'"', 0, end.start()) + 1 : end.end()].decode() for end in _METADATA_END.finditer(text))
    folders = {path.rpartition("/")[2] for path in paths if path.rpartition("/")[0].endswith("site-packages")}
    return Details(channel_name(channel.group(1).decode() if channel else ""), folders)


@lru_cache(maxsize=None)
def channel_name(address: str) -> str:
    """Only the last word of an address, which leaves out the host, credentials and any `/t/TOKEN`."""
    if address.startswith(("file:", "/")):
        return "local"
    path = re.sub(r"^\w+://[^/]*|/t/[^/]+|/label/[^/]+|[?#].*", "", address)
    name = _SUBDIR.sub("", path).rstrip("/").rpartition("/")[2]
    if name in _PUBLIC_CHANNELS or not address:
        return name
    return name if name and scrub(name) == name else "private"
