"""How much each difference from the lock matters."""

from fnmatch import fnmatchcase

from msgspec.structs import replace

from ..compare.results import default_limit
from ..diagnose.results import first_beyond_limit
from ..findings import Finding, Severity
from ..fingerprint import Fingerprint, Gap, Result
from ..fingerprint.names import device_type
from ..inspector.libraries import AUDITED_PACKAGES
from .lock import OWN_PACKAGE
from .policy import DTYPES, Policy

_MOST_GROWTH = 1.5  # a gap is stored to two digits, and rounding moves it a little
_INSTALLER_TOOLS = {"pip", "setuptools", "wheel", "uv", "conda", "mamba", "micromamba", "pipx", "poetry", OWN_PACKAGE}


def with_severity_from(policy: Policy, finding: Finding) -> Finding:
    """A policy may lower anything, but raising what is only a note would fail every healthy GPU on TF32."""
    if finding.severity == "note" and finding.code != "rounding":
        return finding
    return replace(finding, severity=policy.severities.get(finding.code, finding.severity))


def limit_under(policy: Policy, probe: str, dtype: str, *devices: str) -> float:
    """Return the gap up to which two results of a probe count as the same."""
    globs = (glob for glob in policy.tolerances if glob not in DTYPES and fnmatchcase(probe.lower(), glob))
    limit = policy.tolerances.get(next(globs, dtype))
    return default_limit(probe, dtype, *devices) if limit is None else limit


def graded(finding: Finding, lock: Fingerprint, live: Fingerprint, policy: Policy) -> Finding:
    name = finding.subject
    if finding.code in ("version", "build"):
        severity = _package_severity(finding, lock, live, policy)
        return replace(
            finding, severity=severity, fix="restore it, or lock again to accept it" if severity == "error" else ""
        )
    if finding.code == "modified":
        is_as_locked = _has_the_locked_files(name, lock, live)
        return replace(finding, severity="note" if is_as_locked else by_role(name, lock))
    if finding.code == "shadowed" and finding.severity != "note":
        return replace(finding, severity=by_role(name, lock))
    if finding.code == "wrong-result":
        return _graded_wrong_result(finding, lock, live)
    if finding.code == "unrepeatable" and name in lock.unrepeatable and finding.severity == "warning":
        return replace(finding, severity="note")
    if finding.code in ("foreign-library", "numpy-abi", "torch-companion"):
        return replace(finding, severity="error")
    return finding


def _has_the_locked_files(name: str, lock: Fingerprint, live: Fingerprint) -> bool:
    locked, found = lock.files.get(name), live.files.get(name)
    if locked is None or found is None:
        return False
    is_same_outside = locked.outside in ("", found.outside)
    return locked.digest == found.digest and is_same_outside and found.damaged <= locked.damaged


def _graded_wrong_result(finding: Finding, lock: Fingerprint, live: Fingerprint) -> Finding:
    """Stock torch has bugs on some devices. One that was locked is a warning while it stays the same."""
    found = _fault(live.results.get(finding.device, {}).get(finding.subject), finding.device)
    if found is None:
        return replace(finding, severity="note")  # only the lock has it
    for device, results in lock.results.items():
        locked = _fault(results.get(finding.subject), device)
        if locked and device_type(device) == device_type(finding.device):
            is_same_fault = (locked.against, locked.part) == (found.against, found.part)
            if is_same_fault and found.size <= _MOST_GROWTH * locked.size:
                return replace(finding, severity="warning")
    return replace(finding, severity="error")


def _fault(result: Result | None, device: str) -> Gap | None:
    return first_beyond_limit(result, device) if result else None


def by_role(name: str, lock: Fingerprint) -> Severity:
    return "error" if name in lock.packages and name not in _INSTALLER_TOOLS else "warning"


def _package_severity(finding: Finding, lock: Fingerprint, live: Fingerprint, policy: Policy) -> Severity:
    name = finding.subject
    if name in policy.versions and finding.code == "version" and version_of(live, name):
        return "note"  # its range judges it
    if name == "python":
        locked, found = (side.python for side in (lock, live))
        is_same_minor = locked.version.split(".")[:2] == found.version.split(".")[:2]
        return "warning" if is_same_minor and found.abi in ("", locked.abi) else "error"
    if name not in lock.packages:  # an extra, or a locked library under another of its names
        return by_role(lock.package_of(AUDITED_PACKAGES.get(name, name)), lock)
    # conda's openssl and the like come with its interpreter, and leave with it.
    is_native = lock.packages[name].installer == "conda" and "py" not in lock.packages[name].build
    if is_native and name not in live.packages and live.python.environment != "conda":
        return "warning"
    return by_role(name, lock)


def version_of(fingerprint: Fingerprint, name: str) -> str:
    package = fingerprint.packages.get(name)
    return fingerprint.python.version if name == "python" else package.version if package else ""
