"""Judges one fingerprint alone."""

from ..findings import Report, ranked, verdict_of
from ..fingerprint import Fingerprint
from .accelerators import accelerator_faults
from .installation import installation_faults
from .recording import recording_faults
from .results import breakdowns, harmless_variance, result_faults


def doctor(fingerprint: Fingerprint, name: str = "this environment") -> Report:
    """Return all that is wrong with one environment."""
    findings = ranked(
        [
            *recording_faults(fingerprint),
            *breakdowns(fingerprint),
            *result_faults(fingerprint),
            *accelerator_faults(fingerprint),
            *installation_faults(fingerprint),
            *harmless_variance(fingerprint),
        ]
    )
    measured = sum(bool(result.values) for result in fingerprint.observations())
    verdict = verdict_of(findings, "fail", "pass" if measured else "unverified")
    counts = {"measured": measured}
    return Report(verdict, findings, (name,), counts, evidence=((name, fingerprint),))
