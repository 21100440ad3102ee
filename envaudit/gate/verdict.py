"""Judges a fingerprint against a lock and a policy. Pure functions."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from ..compare.pair import diff_pair
from ..findings import Finding, Report, Verdict, ranked
from ..fingerprint import Fingerprint
from ..fingerprint.names import device_type
from .grading import graded, limit_under, with_severity_from
from .lock import OWN_PACKAGE, lock_there_instead, platform_of
from .policy import Policy
from .shortfalls import (
    left_out_of_the_lock,
    lost_devices,
    lost_sources,
    out_of_range,
    unmeasured_parts,
    unverifiable_files,
)
from .waivers import with_waivers

_NAMES = ("the lock", "this environment")


def judge(
    lock: Fingerprint, live: Fingerprint, policy: Policy, devices: Sequence[str] = (), name: str = _NAMES[1]
) -> Report:
    """`devices` restricts the check to those types of device."""
    if live.system.os and live.system.machine and platform_of(live) != platform_of(lock):
        message = lock_there_instead(lock, platform_of(live))
        return Report("unverified", (Finding("other-platform", "warning", "lock", message),), (name,), {})
    if live.failure:
        return unmeasured(name, live.failure)
    left_out = [device for device in lock.results if devices and device_type(device) not in ("cpu", *devices)]
    lock, live = (_restricted(side, devices) for side in (lock, live))
    report = diff_pair(lock, live, _NAMES, partial(limit_under, policy))
    findings = [
        *(graded(finding, lock, live, policy) for finding in report.findings if _concerns_the_gate(finding)),
        *lost_devices(lock, live, policy, devices),
        *out_of_range(lock, live, policy),
        *unverifiable_files(lock, live),
        *lost_sources(lock, live),
        *left_out_of_the_lock(lock, live),
    ]
    lacking = list(unmeasured_parts(lock, live, policy))
    adjusted = (with_severity_from(policy, finding) for finding in findings)
    findings = [*with_waivers(adjusted, live, policy.waivers), *lacking]
    findings += [
        Finding("not-measured", "warning", device, f"left out by --device, with its {device_type(device)} results")
        for device in left_out
    ]
    failed = any(finding.severity == "error" for finding in findings)
    verdict: Verdict = "fail" if failed else "unverified" if lacking else "pass"
    return Report(verdict, ranked(findings), (name,), report.counts, evidence=report.evidence)


def unmeasured(name: str, why: str) -> Report:
    return Report("unverified", (Finding("not-measured", "warning", name, f"not measured: {why}"),), (name,), {})


def _restricted(fingerprint: Fingerprint, devices: Sequence[str]) -> Fingerprint:
    if not devices:
        return fingerprint
    results = {
        device: results for device, results in fingerprint.results.items() if device_type(device) in ("cpu", *devices)
    }
    return replace(fingerprint, results=results, nvidia=fingerprint.nvidia if "cuda" in devices else None)


def _concerns_the_gate(finding: Finding) -> bool:
    """A lock holds no settings, and `unmeasured_parts` says what a check lacks."""
    return finding.code not in ("setting", "platform", "not-measured") and finding.subject != OWN_PACKAGE
