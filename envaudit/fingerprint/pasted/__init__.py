"""Turns what people already have into a fingerprint without results. What such a text lacks is unknown, not absent.

Pasted text comes cut short, indented, quoted and wrapped in prose, which parsers of the whole format refuse. So these
readers go line by line, and pass over what they do not know.
"""

import re

from ..record import FORMAT, Fingerprint, Python
from .collect_env import is_collect_env, read_collect_env
from .package_lists import listed_packages, merged

LARGEST = 8 << 20
_LONGEST_LINE = 2000
_QUOTE_MARKS = re.compile(r"^(?:\s*>)+ ?")


def read_pasted(text: str) -> Fingerprint:
    if not text.strip():
        raise ValueError("the file is empty")
    if len(text) > LARGEST:
        raise ValueError(f"not a fingerprint, and larger than the limit of {LARGEST >> 20} MiB for a pasted report")
    lines = [_QUOTE_MARKS.sub("", line[:_LONGEST_LINE]).replace("\xa0", " ").rstrip() for line in text.splitlines()]
    if is_collect_env(lines):
        return read_collect_env(lines)
    packages, remarks = merged(listed_packages(lines))
    if not any(package.version for package in packages.values()):
        raise ValueError("neither a fingerprint, a collect_env report nor a list of packages with versions")
    python = packages.pop("python", None)
    return Fingerprint(
        FORMAT, "pasted", python=Python(python.version if python else ""), packages=packages, remarks=remarks
    )
