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
    paths = [source for source in sources if not isinstance(source, Fingerprint)]
    if len(sources) > 2 or any(map(os.path.isdir, paths)):
        from .fleet import diff_machines

        return diff_machines(machines_in(sources))
    if len(sources) < 2:
        raise InputError(
            "a comparison needs two fingerprints, or a folder of them; "
            "for one alone, run `envaudit doctor`"
        )
    report = diff_pair(loaded(sources[0]), loaded(sources[1]), _names(*sources))
    if any(finding.line for finding in report.findings):
        from .checkout import with_source_lines

        return with_source_lines(report)
    return report


def _names(a: Source, b: Source) -> tuple[str, str]:
    """Return the shortest names that tell the two sides apart."""
    if isinstance(a, Fingerprint) or isinstance(b, Fingerprint) or str(a) == str(b):
        return "A", "B"
    if Path(a).stem != Path(b).stem:
        return Path(a).stem, Path(b).stem
    return str(a), str(b)
