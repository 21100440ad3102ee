"""What a lock and a policy require that no comparison shows, such as ranges and devices."""

from collections import Counter
from collections.abc import Iterator, Sequence

from packaging.specifiers import SpecifierSet

from .. import versions
from ..common.names import device_type, user_probe_id
from ..diagnose.installation import source_is_gone
from ..diagnose.results import finding_about, is_unrepeatable
from ..findings import Finding, unverified
from ..fingerprint import Fingerprint, Observation
from .circumstances import role_of, version_of
from .devices import beyond_the_devices, is_beyond_the_device
from .policy import Policy


def unmet_requirements(
    locked: Fingerprint, live: Fingerprint, policy: Policy, devices: Sequence[str]
) -> Iterator[Finding]:
    """`devices` restricts the check to those types of device."""
    yield from _lost_devices(locked, live, policy, devices)
    yield from _out_of_range(locked, live, policy)
    yield from _unverifiable_files(locked, live)
    yield from _lost_sources(locked, live)
    yield from _left_out_of_the_lock(locked, live)


def unmeasured_parts(locked: Fingerprint, live: Fingerprint, policy: Policy) -> Iterator[Finding]:
    """Yield a finding for each thing that the gate had to measure, and could not."""
    if live.depth not in ("deep", "lock"):
        fix = "take the snapshot with --deep"
        yield unverified("files", "installed files were not verified", fix)
    counts = Counter(result.library for result in _unmeasured_results(locked, live))
    for library, count in counts.items():
        message = f"{count} of its locked results could not be measured"
        yield unverified(locked.package_of(library), message)
    yield from beyond_the_devices(locked, live)
    for name in sorted(set(policy.probes) - set(locked.user_probes)):
        message = "the policy lists this probe, and the lock has no result to compare it with"
        yield unverified(user_probe_id(name), message, "run `envaudit lock` again")


def _lost_devices(
    locked: Fingerprint, live: Fingerprint, policy: Policy, devices: Sequence[str]
) -> Iterator[Finding]:
    if not live.results:
        return
    required = {*map(device_type, locked.results), *policy.devices, *devices}
    present = {"cpu", *live.results, *map(device_type, live.results)}
    for device in sorted(required - present):
        if not devices or device_type(device) in devices:
            message = "it is required, and torch cannot use one here"
            fix = "on a runner that is meant to have none, check with --device cpu"
            yield Finding("lost-device", device, message, impact="breakdown", fix=fix)


def _out_of_range(locked: Fingerprint, live: Fingerprint, policy: Policy) -> Iterator[Finding]:
    for name, allowed in policy.versions.items():
        if version := version_of(live, name):
            if not _is_in_range(version, allowed):
                message = f"{version} is outside the allowed range {allowed}"
                finding = Finding("version", name, message, facts=(version, allowed))
                yield finding.given("out of the allowed range")
        elif name not in locked.packages:
            message = "the policy gives it a range, but it is neither locked nor installed"
            yield Finding("version", name, f"{message}; is it misspelt?").given("not locked")


def _is_in_range(version: str, allowed: str) -> bool:
    release = versions.parsed(version)
    if release is None:
        return not allowed  # only "any" admits a version that follows no standard
    return SpecifierSet(allowed).contains(release, prereleases=True)


def _unverifiable_files(locked: Fingerprint, live: Fingerprint) -> Iterator[Finding]:
    if live.depth != "deep":
        return
    for name in sorted((locked.files.keys() & live.packages.keys()) - live.files.keys()):
        message = "its list of installed files is gone or in doubt"
        finding = Finding("modified", name, message, fix=f"reinstall {name}")
        yield finding.given(role_of(name, locked))


def _lost_sources(locked: Fingerprint, live: Fingerprint) -> Iterator[Finding]:
    """Yield a finding for each editable install that has lost the module it was locked with."""
    for name, package in locked.packages.items():
        found = live.packages.get(name)
        if found is None or found.installer != "editable" or found.source_is_gone:
            continue  # other findings cover these
        if package.modules and package.modules[0] not in found.modules:
            yield source_is_gone(name).given(role_of(name, locked))


def _left_out_of_the_lock(locked: Fingerprint, live: Fingerprint) -> Iterator[Finding]:
    """Yield a finding for each of the user's probes that did not repeat when it was locked."""
    for probe in locked.unrepeatable:
        result = live.result("cpu", probe)
        if result and result.kind == "user":
            message = "the lock leaves it out, as it gave other results from run to run"
            fix = "seed it, or sort what it returns; then lock again"
            yield finding_about(result, "unrepeatable", message, fix)


def _unmeasured_results(locked: Fingerprint, live: Fingerprint) -> Iterator[Observation]:
    by_type = {device_type(device): results for device, results in locked.results.items()}
    for device in live.results or ["cpu"]:
        for probe, stored in by_type.get(device_type(device), {}).items():
            found = live.result(device, probe)
            if found is None or found.broke:
                yield stored
            elif found.status == "unsupported":
                if stored.kind != "unspecified" and not is_beyond_the_device(found):
                    yield stored
            elif found.kind == "user" and is_unrepeatable(found):
                yield stored  # the user relies on it, so it cannot just stop counting
