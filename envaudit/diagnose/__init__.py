"""Judges one fingerprint alone."""

from ..findings import Report, Verdict, ranked
from ..fingerprint import Fingerprint
from .accelerators import accelerator_faults
from .installation import installation_faults
from .recording import recording_faults
from .results import batch_variance, breakdowns, result_faults


def doctor(fingerprint: Fingerprint, name: str = "this environment") -> Report:
    findings = ranked(
        [
            *recording_faults(fingerprint),
            *breakdowns(fingerprint),
            *result_faults(fingerprint),
            *accelerator_faults(fingerprint),
            *installation_faults(fingerprint),
            *batch_variance(fingerprint),
        ]
    )
    measured = sum(bool(result.values) for results in fingerprint.results.values() for result in results.values())
    failed = any(finding.severity == "error" for finding in findings)
    verdict: Verdict = "fail" if failed else "pass" if measured else "unverified"
    return Report(verdict, findings, (name,), {"measured": measured}, evidence=((name, fingerprint),))
