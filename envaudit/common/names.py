"""How packages, channels, probes and checks are named in a fingerprint."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Sequence

from .privacy import scrub

FLOAT64, REPEAT = "float64", "a second run"  # two things that a result is checked against
PRIVATE_CHANNEL = "private"

_SUBDIR = re.compile(r"/(?:noarch|(?:linux|osx|win)-\w+)/?$")
# These say nothing of a user or a host, even one that is called conda, pytorch or nvidia.
_PUBLIC_CHANNEL = re.compile(
    r"anaconda|bioconda|conda-forge|defaults|fastai|huggingface|intel|main|nvidia|pyg|pytorch"
    r"|pytorch-nightly|r|rapidsai|xformers"
)


def normalise(package: str) -> str:
    """Return a package's name as PyPI normalises it."""
    return re.sub(r"[-_.]+", "-", package).strip("-").lower()


def user_probe_id(function: str) -> str:
    """Return the id of the user's probe that calls `module:function`."""
    return f"user.{function}"


def matches(probe: str, globs: Sequence[str]) -> bool:
    """Return whether any glob matches a probe's id or its first dotted words, or there is none."""
    if not globs or probe in globs:
        return True
    for glob in globs:
        is_a_pattern = "*" in glob or "?" in glob or "[" in glob
        if probe.startswith(glob + ".") or (is_a_pattern and fnmatchcase(probe, glob)):
            return True
    return False


def device_type(device: str) -> str:
    """Return cuda for cuda:1."""
    return device.partition(":")[0]


@lru_cache(maxsize=None)
def channel_name(address: str) -> str:
    """Return the last word of a conda channel's address, without its host, login or /t/TOKEN."""
    if address.startswith(("file:", "/")):
        return "local"
    path = re.sub(r"^\w+://[^/]*|/t/[^/]+|/label/[^/]+|[?#].*", "", address)
    name = _SUBDIR.sub("", path).rstrip("/").rpartition("/")[2]
    if not address or _PUBLIC_CHANNEL.fullmatch(name):
        return name
    is_safe = bool(name) and scrub(name) == name
    return name if is_safe else PRIVATE_CHANNEL


def is_known_channel(channel: str) -> bool:
    """Return whether a conda channel's name was stored, and not withheld."""
    return channel != PRIVATE_CHANNEL and "<" not in channel


def place_in_source(file: str, cell: int, line: int) -> str:
    """Return how a report names a line of the user's code. `cell` is 0 outside a notebook."""
    return f"{file}, cell {cell}:{line}" if cell else f"{file}:{line}"
