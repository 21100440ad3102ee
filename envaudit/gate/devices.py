"""What a lock asks of an accelerator, which may be of another model, or have a known crash."""

from collections import Counter
from collections.abc import Collection, Iterator

from msgspec.structs import replace

from ..common.names import device_type
from ..diagnose.results import crash
from ..findings import Finding
from ..fingerprint import Fingerprint, Observation


def without_devices(fingerprint: Fingerprint, types: Collection[str]) -> Fingerprint:
    """Return a fingerprint without the accelerators of those types."""
    results = fingerprint.results
    kept = [device for device in results if device == "cpu" or device_type(device) not in types]
    nvidia = None if "cuda" in types else fingerprint.nvidia
    return replace(fingerprint, results={device: results[device] for device in kept}, nvidia=nvidia)


def is_a_lone_crash(result: Observation) -> bool:
    """Return whether one kernel of an accelerator broke down, as some do in stock torch."""
    return result.died and result.device != "cpu" and result.kind not in ("golden", "precision")


def without_locked_crashes(fingerprint: Fingerprint, locked: Fingerprint) -> Fingerprint:
    """Return a fingerprint without the probes that crashed when they were locked."""
    crashed = _crashes_in(locked)
    results = {}
    for device, own in fingerprint.results.items():
        kept = [probe for probe in own if (device_type(device), probe) not in crashed]
        results[device] = {probe: own[probe] for probe in kept}
    return replace(fingerprint, results=results) if crashed else fingerprint


def locked_crashes(locked: Fingerprint, live: Fingerprint) -> Iterator[Finding]:
    """Yield a warning for each probe that crashes now, as it did when it was locked."""
    crashed = _crashes_in(locked)
    for result in live.observations():
        if result.died and (device_type(result.device), result.where) in crashed:
            yield crash(result, "as when it was locked, ").given("as locked")


def is_beyond_the_device(result: Observation) -> bool:
    """Return whether an accelerator has no such kernel, as a T4 has no flash attention."""
    if result.device == "cpu" or result.status != "unsupported":
        return False
    return not result.ran_out_of_memory


def beyond_the_devices(locked: Fingerprint, live: Fingerprint) -> Iterator[Finding]:
    in_the_lock = {(device_type(each.device), each.where) for each in locked.observations()}
    lacking = Counter(
        result.device
        for result in filter(is_beyond_the_device, live.observations())
        if (device_type(result.device), result.where) in in_the_lock
    )
    for device, count in lacking.items():
        message = f"this model has no kernels for {count} of the locked results"
        yield Finding("not-measured", device, message, device=device)


def _crashes_in(locked: Fingerprint) -> set[tuple[str, str]]:
    crashes = filter(is_a_lone_crash, locked.observations())
    return {(device_type(result.device), result.where) for result in crashes}
