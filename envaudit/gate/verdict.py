"""Judges a fingerprint against a lock and a policy. Pure functions."""

from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from msgspec.structs import replace
from packaging.specifiers import SpecifierSet

from ..compare.facts import public
from ..compare.pair import diff_pair
from ..compare.results import default_limit, device_type
from ..findings import Finding, Report, Severity, Verdict, ranked
from ..fingerprint import Fingerprint
from ..inspector.libraries import AUDITED_PACKAGES
from .lock import OWN_PACKAGE, lock_there_instead, platform_of
from .policy import DTYPES, Policy
from .waivers import with_waivers

_INSTALLER_TOOLS = {"pip", "setuptools", "wheel", "uv", "conda", "mamba", "micromamba", "pipx", "poetry", OWN_PACKAGE}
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
    report = diff_pair(
        lock,
        live,
        _NAMES,
        lambda probe, dtype, *where: _tolerance(policy, probe, dtype) or default_limit(probe, dtype, *where),
    )
    graded = (_graded(finding, lock, live, policy) for finding in report.findings if _concerns_the_gate(finding))
    lacking = list(_unmeasured(lock, live))
    findings = [
        *graded,
        *_lost_devices(lock, live, policy, devices),
        *_out_of_range(lock, live, policy),
        *_unverifiable_files(lock, live),
    ]
    findings = [
        replace(finding, severity=policy.severities.get(finding.code, finding.severity))
        if _is_adjustable(finding)
        else finding
        for finding in findings
    ]
    findings = [*with_waivers(findings, live, policy.waivers), *lacking]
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


def _tolerance(policy: Policy, probe: str, dtype: str) -> float | None:
    by_probe = (
        limit for glob, limit in policy.tolerances.items() if glob not in DTYPES and fnmatchcase(probe.lower(), glob)
    )
    limit = next(by_probe, policy.tolerances.get(dtype))
    return None if limit is None else max(limit, 1e-30)


def _concerns_the_gate(finding: Finding) -> bool:
    """A lock holds no settings, and `_unmeasured` says what a check lacks."""
    return finding.code not in ("setting", "platform", "not-measured") and finding.subject != OWN_PACKAGE


def _is_adjustable(finding: Finding) -> bool:
    """A policy may lower anything, but raising what is only a note would fail every healthy GPU on TF32."""
    return finding.severity != "note" or finding.code == "rounding"


def _graded(finding: Finding, lock: Fingerprint, live: Fingerprint, policy: Policy) -> Finding:
    name = finding.subject
    if finding.code in ("version", "build"):
        severity = _package_severity(finding, lock, live, policy)
        return replace(
            finding, severity=severity, fix="restore it, or lock again to accept it" if severity == "error" else ""
        )
    if finding.code == "modified":
        is_as_locked = name in lock.files and name in live.files and lock.files[name].digest == live.files[name].digest
        return replace(finding, severity="note" if is_as_locked else _by_role(name, lock))
    if finding.code == "shadowed" and finding.severity != "note":
        return replace(finding, severity=_by_role(name, lock))
    if finding.code in ("wrong-result", "unrepeatable", "foreign-library", "numpy-abi", "torch-companion"):
        return replace(finding, severity="error")
    return finding


def _by_role(name: str, lock: Fingerprint) -> Severity:
    return "error" if name in lock.packages and name not in _INSTALLER_TOOLS else "warning"


def _package_severity(finding: Finding, lock: Fingerprint, live: Fingerprint, policy: Policy) -> Severity:
    name = finding.subject
    if name in policy.versions and finding.code == "version" and _version(live, name):
        return "note"  # `_out_of_range` judges it
    if name == "python":
        locked, found = (side.python for side in (lock, live))
        is_same_minor = locked.version.split(".")[:2] == found.version.split(".")[:2]
        return "warning" if is_same_minor and found.abi in ("", locked.abi) else "error"
    if name not in lock.packages:  # an extra, or a locked library under another of its names
        return _by_role(lock.package_of(AUDITED_PACKAGES.get(name, name)), lock)
    # conda's openssl and the like come with its interpreter, and leave with it.
    is_native = lock.packages[name].installer == "conda" and "py" not in lock.packages[name].build
    if is_native and name not in live.packages and live.python.environment != "conda":
        return "warning"
    return _by_role(name, lock)


def _version(fingerprint: Fingerprint, name: str) -> str:
    package = fingerprint.packages.get(name)
    return fingerprint.python.version if name == "python" else package.version if package else ""


def _out_of_range(lock: Fingerprint, live: Fingerprint, policy: Policy) -> Iterator[Finding]:
    for name, allowed in policy.versions.items():
        version = _version(live, name)
        if version and not SpecifierSet(allowed).contains(public(version).removesuffix(".*"), prereleases=True):
            yield Finding("version", "error", name, f"{version} is outside the allowed range {allowed}")
        elif not version and name not in lock.packages:
            yield Finding(
                "version",
                "warning",
                name,
                "the policy gives it a range, but it is neither locked nor installed; is it misspelt?",
            )


def _unverifiable_files(lock: Fingerprint, live: Fingerprint) -> Iterator[Finding]:
    for name in sorted((lock.files.keys() & live.packages.keys()) - live.files.keys()) if live.depth == "deep" else ():
        yield Finding(
            "modified",
            _by_role(name, lock),
            name,
            "its list of installed files is gone or in doubt",
            fix=f"reinstall {name}",
        )


def _lost_devices(lock: Fingerprint, live: Fingerprint, policy: Policy, devices: Sequence[str]) -> Iterator[Finding]:
    present = {*live.results, *map(device_type, live.results)}
    for device in sorted({*map(device_type, lock.results), *policy.devices, *devices} - present - {"cpu"}):
        if live.results and (not devices or device_type(device) in devices):
            fix = "on a runner that is meant to have none, check with --device cpu"
            yield Finding(
                "lost-device",
                "error",
                device,
                "it is required, and torch cannot use one here",
                impact="breakdown",
                fix=fix,
            )


def _unmeasured(lock: Fingerprint, live: Fingerprint) -> Iterator[Finding]:
    if live.depth not in ("deep", "lock"):
        yield Finding(
            "not-measured", "warning", "files", "installed files were not verified", fix="take the snapshot with --deep"
        )
    lacking: Counter[str] = Counter()
    for device, results in (live.results or {"cpu": {}}).items():
        locked = next(
            (stored for other, stored in lock.results.items() if device_type(other) == device_type(device)), {}
        )
        for probe, stored in locked.items():
            found = results.get(probe)
            if found is None or found.broke or (found.status == "unsupported" and stored.kind != "unspecified"):
                lacking[probe.partition(".")[0]] += 1
    for library, count in lacking.items():
        yield Finding(
            "not-measured", "warning", lock.package_of(library), f"{count} of its locked results could not be measured"
        )
