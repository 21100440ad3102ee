"""Each side's own faults, as they bear on a comparison of the two."""

from collections.abc import Iterator

from msgspec.structs import replace

from ..diagnose.accelerators import accelerator_faults
from ..diagnose.installation import installation_faults
from ..diagnose.recording import recording_faults
from ..diagnose.results import result_faults
from ..findings import Finding
from ..fingerprint import Fingerprint
from .odd_gpus import odd_gpus
from .results import Side


def faults_of_both(a: Side, b: Side, agreed: set[tuple[str, str]]) -> Iterator[Finding]:
    """Yield each fault once, saying which side has it.

    `agreed` holds the device and the probe of each result that was compared and did not drift.
    """
    faults_a, faults_b = _faults(a.fingerprint), _faults(b.fingerprint)
    for key, fault in (faults_a | faults_b).items():
        if key in faults_a and key in faults_b:
            fault = replace(fault, message=f"on both sides, {fault.message}").given("on both sides")
            # Then neither side has shown what it was meant to.
            is_in_vain = fault.code in ("unusable-gpu", "crash")
            is_in_vain = is_in_vain and "after its work" not in fault.circumstances
            yield fault.given("leaves doubt") if is_in_vain else fault
            continue
        side = b if key in faults_b else a
        fault = replace(fault, message=f"on {side.name}, {fault.message}").given("on one side")
        # A deep snapshot checks more, so it may fault a result that a default one has as well.
        checks_differ = a.fingerprint.depth != b.fingerprint.depth and fault.code != "precision"
        if checks_differ and (fault.device, fault.subject) in agreed:
            fault = fault.given("judged by its results")
        yield fault


def _faults(fingerprint: Fingerprint) -> dict[object, Finding]:
    """Return the faults, each under a key that the same fault on another side would have."""
    faults = [
        *recording_faults(fingerprint),
        *odd_gpus(fingerprint),
        *result_faults(fingerprint),
        *accelerator_faults(fingerprint),
        *(fault.given("judged by its results") for fault in installation_faults(fingerprint)),
    ]
    by_key: dict[object, Finding] = {}
    for fault in faults:
        what = fault.facts if fault.code == "not-measured" else ()  # a run may lack several things
        by_key[fault.code, fault.severity, fault.subject, fault.device, what] = fault
    return by_key
