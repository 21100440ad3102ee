"""What a lock and a policy require that no comparison shows: ranges, devices, and that all was measured."""

from collections import Counter
from collections.abc import Iterator, Sequence

from packaging.specifiers import SpecifierSet

from ..findings import Finding
from ..fingerprint import Fingerprint
from ..fingerprint.names import device_type, library_of, public
from .grading import by_role, version_of
from .policy import Policy


def out_of_range(lock: Fingerprint, live: Fingerprint, policy: Policy) -> Iterator[Finding]:
    for name, allowed in policy.versions.items():
        version = version_of(live, name)
        if version and not SpecifierSet(allowed).contains(public(version).removesuffix(".*"), prereleases=True):
            yield Finding("version", "error", name, f"{version} is outside the allowed range {allowed}")
        elif not version and name not in lock.packages:
            message = "the policy gives it a range, but it is neither locked nor installed; is it misspelt?"
            yield Finding("version", "warning", name, message)


def unverifiable_files(lock: Fingerprint, live: Fingerprint) -> Iterator[Finding]:
    if live.depth == "deep":
        for name in sorted((lock.files.keys() & live.packages.keys()) - live.files.keys()):
            message = "its list of installed files is gone or in doubt"
            yield Finding("modified", by_role(name, lock), name, message, fix=f"reinstall {name}")


def lost_devices(lock: Fingerprint, live: Fingerprint, policy: Policy, devices: Sequence[str]) -> Iterator[Finding]:
    present = {*live.results, *map(device_type, live.results)}
    for device in sorted({*map(device_type, lock.results), *policy.devices, *devices} - present - {"cpu"}):
        if live.results and (not devices or device_type(device) in devices):
            message = "it is required, and torch cannot use one here"
            fix = "on a runner that is meant to have none, check with --device cpu"
            yield Finding("lost-device", "error", device, message, impact="breakdown", fix=fix)


def unmeasured_parts(lock: Fingerprint, live: Fingerprint) -> Iterator[Finding]:
    if live.depth not in ("deep", "lock"):
        fix = "take the snapshot with --deep"
        yield Finding("not-measured", "warning", "files", "installed files were not verified", fix=fix)
    for library, count in Counter(map(library_of, _unmeasured_probes(lock, live))).items():
        message = f"{count} of its locked results could not be measured"
        yield Finding("not-measured", "warning", lock.package_of(library), message)


def _unmeasured_probes(lock: Fingerprint, live: Fingerprint) -> Iterator[str]:
    locked = {device_type(device): results for device, results in lock.results.items()}
    for device, results in (live.results or {"cpu": {}}).items():
        for probe, stored in locked.get(device_type(device), {}).items():
            found = results.get(probe)
            if found is None or found.broke or (found.status == "unsupported" and stored.kind != "unspecified"):
                yield probe
