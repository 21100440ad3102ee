"""NVIDIA's wheels for two CUDA families may list the same file. The last one installed has it."""

from __future__ import annotations

import csv
import os
import re
from collections import Counter

from .distributions import find_all

WHEEL = re.compile(r"(nvidia-[\w-]+)-cu\d+")
_LIBRARY = re.compile(r"\.so[.\d]*$|\.dll$")


def overwritten_libraries() -> dict[str, list[list[str]]]:
    """Return, for each wheel that has lost any, a library's name and the wheel that has it now."""
    components = {name: WHEEL.sub(r"\1", name) for name in find_all() if WHEEL.fullmatch(name)}
    counts = Counter(components.values())
    sizes: dict[str, dict[str, str]] = {}  # of each library, as each wheel lists it
    for name, component in components.items():
        wheel = find_all()[name][0]
        for row in csv.reader(wheel.read("RECORD").splitlines()) if counts[component] > 1 else ():
            if len(row) == 3 and _LIBRARY.search(row[0]):
                sizes.setdefault(os.path.join(wheel.folder, row[0]), {})[name] = row[2]
    overwritten: dict[str, list[list[str]]] = {}
    for path, listed in sizes.items():
        size = str(os.path.getsize(path)) if os.path.isfile(path) else ""
        owners = [name for name in listed if listed[name] == size]
        for name in listed.keys() - owners if owners else ():
            overwritten.setdefault(name, []).append([os.path.basename(path), owners[0]])
    return overwritten
