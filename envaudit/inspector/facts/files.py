from __future__ import annotations

import os


def read_text(*path: str) -> str:
    """Most metadata files are optional, so a missing one reads as empty."""
    try:
        with open(os.path.join(*path), encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def list_folder(*path: str) -> list[str]:
    try:
        return sorted(os.listdir(os.path.join(*path)))
    except OSError:
        return []
