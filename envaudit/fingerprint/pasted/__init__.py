"""Turns what people already have into a fingerprint without results. What it lacks is unknown.

Pasted text comes cut short, indented, quoted and wrapped in prose, which parsers of the whole
format refuse. So these readers find each package's own part, and give that to the format's parser.
"""

import re

from ..record import FORMAT, Fingerprint, Python
from .collect_env import is_collect_env, read_collect_env
from .entries import merged
from .package_lists import listed_packages

LARGEST_MIB, MOST_LINES = 8, 200_000
# A quotation's marks, a terminal's colours, and the padding of columns.
_DECORATION = re.compile(r"^(?:\s*>)+ ?|\x1b\[[\d;]*m|(?<=[^\s>] ) +")


def read_pasted(text: str) -> Fingerprint:
    """Return what a report or a list of packages tells. Raise ValueError if it is neither."""
    if not text.strip():
        raise ValueError("the file is empty; write one with `envaudit snapshot -o FILE`")
    lines = text.splitlines()
    if len(text) > LARGEST_MIB << 20 or len(lines) > MOST_LINES:
        limit = f"{LARGEST_MIB} MiB or {MOST_LINES} lines"
        raise ValueError(
            f"not a fingerprint, and past a pasted report's limit of {limit}; cut it out"
        )
    lines = [_DECORATION.sub("", line.replace("\t", " ")).rstrip() for line in lines]
    if is_collect_env(lines):
        return read_collect_env(lines)
    packages, remarks = merged(listed_packages(lines))
    if not any(package.version or package.alternatives for package in packages.values()):
        raise ValueError(
            "neither a fingerprint, a collect_env report nor a list of packages with versions"
            "; write one with `envaudit snapshot -o FILE`"
        )
    python = Python(packages.pop("python").version if "python" in packages else "")
    return Fingerprint(FORMAT, "pasted", python=python, packages=packages, remarks=remarks)
