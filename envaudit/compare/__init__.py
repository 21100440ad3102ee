"""Fingerprints → differences → suspects → findings. Pure functions, but for reading the files."""

import os
from pathlib import Path

from ..errors import InputError
from ..findings import Report
from ..fingerprint import Fingerprint
from .machines import Source, loaded, machines_in
from .pair import diff_pair


def diff(*sources: Source) -> Report:
    """Compare two or more fingerprints, each given as an object, a file, or a folder of files."""
    if len(sources) > 2 or any(not isinstance(source, Fingerprint) and os.path.isdir(source) for source in sources):
        from .fleet import diff_machines

        return diff_machines(machines_in(sources))
    if len(sources) < 2:
        raise InputError("a comparison needs two fingerprints, or a folder of them")
    return diff_pair(loaded(sources[0]), loaded(sources[1]), _names(*sources))


def _names(a: Source, b: Source) -> tuple[str, str]:
    if isinstance(a, Fingerprint) or isinstance(b, Fingerprint):
        return "A", "B"
    return next((pair for pair in ((Path(a).stem, Path(b).stem), (str(a), str(b))) if pair[0] != pair[1]), ("A", "B"))
