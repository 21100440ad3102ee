from __future__ import annotations

import os
from functools import lru_cache


def read_bytes(*path: str) -> bytes:
    """Most metadata files are optional, so a missing one reads as empty."""
    try:
        with open(os.path.join(*path), "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return b""


def read_text(*path: str) -> str:
    return read_bytes(*path).decode(errors="replace").replace("\r\n", "\n")


@lru_cache(maxsize=None)
def list_folder(*path: str) -> list[str]:
    try:
        return sorted(os.listdir(os.path.join(*path)))
    except OSError:
        return []
