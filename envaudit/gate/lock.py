"""Makes and reads locks. A lock's fingerprints are deep, with nothing particular to one machine."""

import os
from collections.abc import Collection

from msgspec.structs import replace

from ..common.names import device_type
from ..compare.results import ResultComparison, Side
from ..diagnose.results import first_beyond_limit, is_unrepeatable
from ..errors import InputError
from ..fingerprint import FORMAT, Fingerprint, Lock, Observation, Package
from ..fingerprint.files import LARGEST_MIB, parse_any
from ..fingerprint.record import BY_ITSELF, System, TorchLoaded
from ..fingerprint.text import FilePath, read_text

OWN_PACKAGE = "envaudit-ml"
Results = dict[str, Observation]


def load_lock(path: FilePath) -> Lock:
    if not os.path.exists(path):
        raise InputError(f"{path}: no such file; make one with `envaudit lock`")
    found = parse_any(read_text(path, LARGEST_MIB), path)
    if isinstance(found, Lock):
        return found
    if found.depth != "lock":
        raise InputError(f"{path}: not a lock; make one with `envaudit lock`")
    return Lock(FORMAT, BY_ITSELF, {found.platform: found})


def user_probes(lock: Lock) -> list[str]:
    """Return the user's probes on any platform, each as module:function."""
    return sorted({name for locked in lock.platforms.values() for name in locked.user_probes})


def lock_there_too(lock: Lock, platform: str) -> str:
    """Return what to tell someone whose platform the lock lacks."""
    platforms = " and ".join(lock.platforms)
    return f"the lock is for {platforms}; add {platform} with `envaudit lock` there"


def to_lock(
    live: Fingerprint, previous: Fingerprint | None = None, without: Collection[str] = ()
) -> Fingerprint:
    """Return what a lock holds of a deep fingerprint, without those types of device.

    It keeps what still holds of `previous`, so that locking again changes as few lines as it can.
    """
    packages = {name: _pinned(package) for name, package in live.packages.items()}
    packages.pop(OWN_PACKAGE, None)
    # Every GPU is checked against the first, so one lock fits machines with any number of them.
    first_devices: dict[str, str] = {}
    for device in sorted(live.results):
        first_devices.setdefault(device_type(device), device)
    unrepeatable = {result.where for result in live.observations() if is_unrepeatable(result)}
    torch = live.torch_loaded
    locked = Fingerprint(
        FORMAT,
        "lock",
        user_probes=live.user_probes,
        unrepeatable=tuple(sorted(unrepeatable)),
        system=System(live.system.os, machine=live.system.machine),
        python=replace(live.python, compiler="", environment=""),
        torch_built=live.torch_built,
        torch_loaded=torch and TorchLoaded(torch.blas, torch.mkl, cudnn_loaded=torch.cudnn_loaded),
        packages=packages,
        files={name: files for name, files in live.files.items() if name in packages},
        results={device: _stored(live.results[device]) for device in first_devices.values()},
    )
    results = _steadied(locked, previous) if previous else locked.results
    kept = [device for device in results if device == "cpu" or device_type(device) not in without]
    return replace(locked, results={device: results[device] for device in kept})


def _pinned(package: Package) -> Package:
    """Return a package without where it lies, or which tool installed its wheel."""
    is_editable = package.installer == "editable"
    return replace(
        package,
        installer="pip" if package.installer in ("uv", "poetry") else package.installer,
        modules=package.modules[:1] if is_editable else (),  # the one sign that its source is there
        location="",
        imports_from="",
        hides=(),
        over_conda="",
    )


def _stored(results: Results) -> Results:
    """Return the results that a lock holds, with a gap only where one is wrong."""
    stored = {}
    for probe, result in results.items():
        if result.status == "unsupported" or result.topic == "peer copy" or is_unrepeatable(result):
            continue
        fault = first_beyond_limit(result)
        # An exception's type is the behaviour. Its text may quote the machine.
        stored[probe] = replace(result, gaps=(fault,) if fault else (), failed_checks=(), reason="")
    return stored


def _steadied(locked: Fingerprint, previous: Fingerprint) -> dict[str, Results]:
    """Keep each earlier result that still holds, and those of devices that this machine lacks."""
    comparison = ResultComparison(Side("previous", previous), Side("new", locked))
    changed = comparison.places_with("drift", "not-measured")
    results = dict(previous.results)
    for device, new in locked.results.items():
        results[device] = dict(new)
        for probe, old in previous.results.get(device, {}).items():
            if probe in locked.unrepeatable or (probe in new and old.gaps != new[probe].gaps):
                continue
            still_holds = probe in new and (device, probe) not in changed
            if still_holds or _is_left_to_the_machine(old, locked, previous):
                results[device][probe] = old
    return results


def _is_left_to_the_machine(result: Observation, new: Fingerprint, old: Fingerprint) -> bool:
    """Return whether only the hardware can have changed a result that depends on it."""
    if result.kind not in ("seeded", "unspecified"):
        return False
    name = new.package_of(result.library)
    pins = [(side.packages.get(name), side.files.get(name), side.python.abi) for side in (new, old)]
    return pins[0] == pins[1]
