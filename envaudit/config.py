"""Reads envaudit.yaml."""

import os

from .errors import InputError

FILE = "envaudit.yaml"


def listed_probes() -> list[str]:
    if not os.path.exists(FILE):
        return []
    raise InputError("todo")
