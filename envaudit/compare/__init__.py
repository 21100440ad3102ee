"""Fingerprints → differences → suspects → findings. Pure functions, but for reading the files."""

import os
from pathlib import Path

from ..errors import InputError
from ..findings import Report
from ..fingerprint import Fingerprint, load
from ..fingerprint.text import FilePath
from .pair import diff_pair


def diff(*sources: Fingerprint | FilePath) -> Report:
    """Compare two or more fingerprints, each given as an object, a file, or a folder of files."""
    if len(sources) > 2 or any(not isinstance(source, Fingerprint) and os.path.isdir(source) for source in sources):
        from .fleet import diff_machines, machines_in

        return diff_machines(machines_in(sources))
    if len(sources) < 2:
        raise InputError("a comparison needs two fingerprints, or a folder of them")
    a, b = (source if isinstance(source, Fingerprint) else load(source) for source in sources)
    return diff_pair(a, b, _names(*sources))


def _names(a: Fingerprint | FilePath, b: Fingerprint | FilePath) -> tuple[str, str]:
    if isinstance(a, Fingerprint) or isinstance(b, Fingerprint):
        return "A", "B"
    return next((pair for pair in ((Path(a).stem, Path(b).stem), (str(a), str(b))) if pair[0] != pair[1]), ("A", "B"))
