"""Notes on each finding how it stands to the lock and the policy, for `severity` to go by."""

from .. import versions
from ..common.libraries import PROBED_PACKAGES
from ..common.names import device_type
from ..diagnose.results import first_beyond_limit
from ..findings import Finding
from ..fingerprint import Fingerprint, Gap
from ..severity import Circumstance
from .lock import OWN_PACKAGE
from .policy import Policy

_MOST_GROWTH = 1.5  # a gap is stored to two digits, and rounding moves it a little
_CONDA_TOOLS = {"conda", "mamba", "micromamba"}
_INSTALLER_TOOLS = {
    "pip",
    "setuptools",
    "wheel",
    "uv",
    "pipx",
    "poetry",
    *_CONDA_TOOLS,
    OWN_PACKAGE,
}


def against_the_lock(
    finding: Finding, locked: Fingerprint, live: Fingerprint, policy: Policy
) -> Circumstance | None:
    """Return the circumstance that the lock adds to a finding of a comparison with it, if any."""
    name = finding.subject
    if finding.code in ("version", "build"):
        return _of_a_package(finding, locked, live, policy)
    if finding.code == "modified" and _has_the_locked_files(name, locked, live):
        return "as locked"
    if finding.code in ("modified", "shadowed"):
        return role_of(name, locked)
    if finding.code == "wrong-result":
        return _of_a_wrong_result(finding, locked, live)
    if finding.code == "unrepeatable" and name in locked.unrepeatable:
        return "as locked"
    if finding.code in ("foreign-library", "numpy-abi", "torch-companion"):
        return "locked"
    return None


def role_of(package: str, locked: Fingerprint) -> Circumstance:
    """Return whether the lock holds a package to account. It lets installers come and go."""
    if package in locked.packages and package not in _INSTALLER_TOOLS:
        return "locked"
    return "not locked"


def version_of(fingerprint: Fingerprint, name: str) -> str:
    """Return the version of a package or of Python, or "" if it is not installed."""
    if name == "python":
        return fingerprint.python.version
    package = fingerprint.packages.get(name)
    return package.version if package else ""


def _of_a_package(
    finding: Finding, locked: Fingerprint, live: Fingerprint, policy: Policy
) -> Circumstance:
    name = finding.subject
    if finding.code == "version" and name in policy.versions and version_of(live, name):
        return "in the allowed range"  # or else another finding says that it is not
    if name == "python":
        minors = [versions.numbers(side.python.version)[:2] for side in (locked, live)]
        is_same_abi = live.python.abi in ("", locked.python.abi)
        return "not locked" if minors[0] == minors[1] and is_same_abi else "locked"
    if name not in locked.packages:  # an extra, or a locked library under another of its names
        library = PROBED_PACKAGES.get(name)
        return role_of(locked.package_of(library) if library else name, locked)
    # conda's openssl and the like come with its interpreter, and leave with it.
    package = locked.packages[name]
    is_native = package.installer == "conda" and "py" not in package.build
    if is_native and name not in live.packages and live.python.environment != "conda":
        return "not locked"
    return role_of(name, locked)


def _has_the_locked_files(name: str, locked: Fingerprint, live: Fingerprint) -> bool:
    stored, found = locked.files.get(name), live.files.get(name)
    if stored is None or found is None:
        return False
    is_same_outside = stored.outside in ("", found.outside)
    return stored.digest == found.digest and is_same_outside and found.damaged <= stored.damaged


def _of_a_wrong_result(finding: Finding, locked: Fingerprint, live: Fingerprint) -> Circumstance:
    found = _fault(live, finding.device, finding.subject)
    if found is None:
        return "only in the lock"
    for device in locked.results:
        stored = _fault(locked, device, finding.subject)
        if stored and device_type(device) == device_type(finding.device):
            is_same_fault = (stored.against, stored.part) == (found.against, found.part)
            if is_same_fault and found.size <= _MOST_GROWTH * stored.size:
                return "as locked"
    return "locked"


def _fault(fingerprint: Fingerprint, device: str, probe: str) -> Gap | None:
    result = fingerprint.result(device, probe)
    return first_beyond_limit(result) if result else None
