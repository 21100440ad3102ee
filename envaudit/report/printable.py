"""Keeps text from a stranger's fingerprint from commanding a terminal or a CI runner."""

import re

_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """Return text that cannot move the cursor, recolour the screen or start a line."""
    return _UNPRINTABLE.sub("\ufffd", text).replace("##[", "## [")  # which a CI runner would obey
