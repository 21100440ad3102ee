"""Judges a fingerprint against a lock and a policy. Pure functions."""

from collections.abc import Sequence

from msgspec.structs import replace

from ..common.names import device_type
from ..compare.pair import diff_pair
from ..findings import Finding, Report, ranked, unverified, verdict_of
from ..fingerprint import Fingerprint
from .circumstances import against_the_lock
from .devices import locked_crashes, without_devices, without_locked_crashes
from .following import Following
from .lock import OWN_PACKAGE, lock_there_too
from .policy import Policy
from .requirements import unmeasured_parts, unmet_requirements
from .rules import Rules
from .waivers import with_waivers

_NAMES = ("the lock", "this environment")


def judge(
    rules: Rules, live: Fingerprint, devices: Sequence[str] = (), name: str = _NAMES[1]
) -> Report:
    """Return whether `live` passes. `devices` restricts the check to those types of device."""
    lock, policy, followed = rules
    knows_its_platform = live.system.os and live.system.machine
    if knows_its_platform and live.platform not in lock.platforms:
        finding = Finding("other-platform", "lock", lock_there_too(lock, live.platform))
        return Report("unverified", (finding,), (name,), {})
    if live.failure:
        return unmeasured(name, live.failure)
    following = Following(followed, live)
    whole = following.without_the_absent(lock.for_platform(live.platform))
    locked, live = _restricted(whole, devices), _restricted(live, devices)
    known_crashes = list(locked_crashes(locked, live))
    locked, live = without_locked_crashes(locked, locked), without_locked_crashes(live, locked)

    report = diff_pair(locked, live, _NAMES, policy.limit)
    judged, doubts = list(following.unmet(policy)), list(following.unmeasured(locked))
    for finding in report.findings:
        if finding.code == "not-measured":
            # Of the others, `unmeasured_parts` tells those that matter to a lock.
            if finding.call and "leaves doubt" in finding.circumstances:
                doubts.append(finding)
        elif following.settles(finding):
            judged.append(finding.given("left to the followed file"))
        elif finding.code not in ("setting", "platform") and finding.subject != OWN_PACKAGE:
            judged.append(_at_the_gate(finding, locked, live, policy, following))
    judged += known_crashes
    judged += unmet_requirements(locked, live, policy, devices)
    judged = [replace(each, asked_by_policy=policy.severities.get(each.code)) for each in judged]

    # No policy or waiver can make up for what was not measured.
    findings = [*with_waivers(judged, live, policy.waivers), *doubts]
    findings += unmeasured_parts(locked, live, policy)
    for device in whole.results.keys() - locked.results.keys():
        message = f"left out by --device, with its {device_type(device)} results"
        findings.append(Finding("not-measured", device, message))
    verdict = verdict_of(findings, "fail", "pass")
    return Report(verdict, ranked(findings), (name,), report.counts, evidence=report.evidence)


def unmeasured(name: str, why: str) -> Report:
    """Return the report on a machine that could not be measured."""
    return Report("unverified", (unverified(name, f"not measured: {why}"),), (name,), {})


def _at_the_gate(
    finding: Finding, locked: Fingerprint, live: Fingerprint, policy: Policy, following: Following
) -> Finding:
    circumstance = against_the_lock(finding, locked, live, policy)
    if circumstance == "not locked" and finding.subject in following.pins:
        circumstance = "locked"  # the followed file has brought it since
    if circumstance == "locked" and finding.code in ("version", "build"):
        finding = replace(finding, fix="restore it, or lock again to accept it")
    return finding.given(circumstance) if circumstance else finding


def _restricted(fingerprint: Fingerprint, devices: Sequence[str]) -> Fingerprint:
    others = {"cuda", "mps"} - set(devices)
    return without_devices(fingerprint, others) if devices else fingerprint
