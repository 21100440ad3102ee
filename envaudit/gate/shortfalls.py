"""What a lock and a policy require that no comparison shows: ranges, devices, and that all was measured."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace
from packaging.specifiers import SpecifierSet

from ..diagnose.installation import source_is_gone
from ..diagnose.results import is_unrepeatable
from ..findings import Finding
from ..fingerprint import Fingerprint
from ..fingerprint.names import device_type, library_of, public
from .grading import by_role, version_of
from .lock import user_probes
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


def lost_sources(lock: Fingerprint, live: Fingerprint) -> Iterator[Finding]:
    """Yield a finding for each editable install that no longer provides the module that it was locked with."""
    for name, locked in lock.packages.items():
        found = live.packages.get(name)
        if found is None or found.installer != "editable" or found.source_is_gone:
            continue  # other findings cover these
        if locked.modules and locked.modules[0] not in found.modules:
            yield replace(source_is_gone(name), severity=by_role(name, lock))


def left_out_of_the_lock(lock: Fingerprint, live: Fingerprint) -> Iterator[Finding]:
    """Yield a finding for each of the user's probes that the lock cannot judge, as it did not repeat."""
    for probe in lock.unrepeatable:
        result = live.results.get("cpu", {}).get(probe)
        if result and result.kind == "user":
            message = "the lock leaves it out, as it gave other results from run to run"
            fix = "seed it, or sort what it returns; then lock again"
            yield Finding("unrepeatable", "warning", probe, message, result.call, device="cpu", fix=fix)


def lost_devices(lock: Fingerprint, live: Fingerprint, policy: Policy, devices: Sequence[str]) -> Iterator[Finding]:
    present = {*live.results, *map(device_type, live.results)}
    for device in sorted({*map(device_type, lock.results), *policy.devices, *devices} - present - {"cpu"}):
        if live.results and (not devices or device_type(device) in devices):
            message = "it is required, and torch cannot use one here"
            fix = "on a runner that is meant to have none, check with --device cpu"
            yield Finding("lost-device", "error", device, message, impact="breakdown", fix=fix)


def unmeasured_parts(lock: Fingerprint, live: Fingerprint, policy: Policy) -> Iterator[Finding]:
    if live.depth not in ("deep", "lock"):
        fix = "take the snapshot with --deep"
        yield Finding("not-measured", "warning", "files", "installed files were not verified", fix=fix)
    for library, count in Counter(map(library_of, _unmeasured_probes(lock, live))).items():
        message = f"{count} of its locked results could not be measured"
        yield Finding("not-measured", "warning", lock.package_of(library), message)
    for name in sorted(set(policy.probes) - set(user_probes(lock))):
        message = "the policy lists this probe, and the lock has no result to compare it with"
        yield Finding("not-measured", "warning", f"user.{name}", message, fix="run `envaudit lock` again")


def _unmeasured_probes(lock: Fingerprint, live: Fingerprint) -> Iterator[str]:
    locked = {device_type(device): results for device, results in lock.results.items()}
    for device, results in (live.results or {"cpu": {}}).items():
        for probe, stored in locked.get(device_type(device), {}).items():
            found = results.get(probe)
            if found is None or found.broke or (found.status == "unsupported" and stored.kind != "unspecified"):
                yield probe
            elif found.kind == "user" and is_unrepeatable(found, device):
                yield probe  # the user relies on it, so it cannot just stop counting
