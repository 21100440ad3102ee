"""Each side's own faults, as they bear on a comparison. A fault that both sides share is no difference between them."""

from collections.abc import Iterator

from msgspec.structs import replace

from ..diagnose.accelerators import accelerator_faults
from ..diagnose.installation import installation_faults
from ..diagnose.recording import recording_faults
from ..diagnose.results import result_faults
from ..findings import Finding
from .neighbours import odd_gpus
from .results import Side

_NEVER_EXCUSED = ("odd-gpu", "unrepeatable")  # two sides with these faults cannot be said to agree


def health(a: Side, b: Side, agreed: set[tuple[str, str]]) -> Iterator[tuple[Finding, bool]]:
    """Each fault, and whether it is shared. `agreed` holds the device and probe of each result that did not drift."""
    faults_a, faults_b = _faults(a), _faults(b)
    for key, fault in {**faults_a, **faults_b}.items():
        shared = key in faults_a and key in faults_b
        # A deep snapshot checks more, and so may find fault with a result that a default one has as well.
        unchecked = (
            a.fingerprint.depth != b.fingerprint.depth
            and (fault.device, fault.subject) in agreed
            and fault.code != "precision"
        )
        where = "both sides" if shared else b.name if key in faults_b else a.name
        fault = replace(fault, message=f"on {where}, {fault.message}")
        yield _at_most_a_warning(fault) if (shared or unchecked) and fault.code not in _NEVER_EXCUSED else fault, shared


def _faults(side: Side) -> dict[tuple[str, str, str, str], Finding]:
    fingerprint = side.fingerprint
    # A badly installed package fails a comparison through the results that it changes.
    installed = [_at_most_a_warning(fault) for fault in installation_faults(fingerprint)]
    faults = [
        *recording_faults(fingerprint),
        *odd_gpus(fingerprint),
        *result_faults(fingerprint),
        *accelerator_faults(fingerprint),
        *installed,
    ]
    return {(fault.code, fault.severity, fault.subject, fault.device): fault for fault in faults}


def _at_most_a_warning(fault: Finding) -> Finding:
    return replace(fault, severity="warning") if fault.severity == "error" else fault
