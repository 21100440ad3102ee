"""A lock is a deep fingerprint without anything that is particular to one machine."""

import os
from collections.abc import Collection

from msgspec.structs import replace

from ..compare.results import ResultComparison, Side
from ..diagnose.results import first_beyond_limit, is_unrepeatable
from ..errors import InputError
from ..fingerprint import FORMAT, Fingerprint, Package, Result, load
from ..fingerprint.names import device_type, library_of
from ..fingerprint.record import System, TorchLoaded
from ..fingerprint.text import FilePath

OWN_PACKAGE = "envaudit-ml"


def load_lock(path: FilePath) -> Fingerprint:
    if not os.path.exists(path):
        raise InputError(f"{path}: no such file; make one with `envaudit lock`")
    lock = load(path)
    if lock.depth != "lock":
        raise InputError(f"{path}: not a lock; make one with `envaudit lock`")
    return lock


def platform_of(fingerprint: Fingerprint) -> str:
    return f"{fingerprint.system.os} {fingerprint.system.machine}"


def lock_there_instead(lock: Fingerprint, platform: str) -> str:
    return f"the lock is for {platform_of(lock)}; make another on {platform} with `envaudit lock -o FILE`"


def make_lock(live: Fingerprint, previous: Fingerprint | None = None) -> Fingerprint:
    torch = live.torch_loaded
    packages = {name: _pinned(package) for name, package in live.packages.items() if name != OWN_PACKAGE}
    lock = Fingerprint(
        FORMAT,
        "lock",
        unrepeatable=_unrepeatable_probes(live),
        system=System(live.system.os, machine=live.system.machine),
        python=replace(live.python, compiler="", environment=""),
        torch_built=live.torch_built,
        torch_loaded=torch and TorchLoaded(torch.blas, torch.mkl, cudnn_loaded=torch.cudnn_loaded),
        packages=packages,
        files={name: files for name, files in live.files.items() if name in packages},
        # Every GPU is checked against the first, so one lock fits machines with any number of them.
        results={
            device: _stored(results, device)
            for device, results in live.results.items()
            if device == _first_of_its_type(device, live)
        },
    )
    return replace(lock, results=_steadied(lock, previous)) if previous else lock


def without_devices(lock: Fingerprint, types: Collection[str]) -> Fingerprint:
    kept = [device for device in lock.results if device == "cpu" or device_type(device) not in types]
    return replace(lock, results={device: lock.results[device] for device in kept})


def user_probes(lock: Fingerprint) -> list[str]:
    """Return the user's probes that a lock knows of, each as module:function."""
    probes = [*lock.results.get("cpu", {}), *lock.unrepeatable]
    return [probe.removeprefix("user.") for probe in probes if probe.startswith("user.")]


def _unrepeatable_probes(live: Fingerprint) -> tuple[str, ...]:
    probes = set()
    for device, results in live.results.items():
        probes |= {probe for probe, result in results.items() if is_unrepeatable(result, device)}
    return tuple(sorted(probes))


def _first_of_its_type(device: str, live: Fingerprint) -> str:
    return min(other for other in live.results if device_type(other) == device_type(device))


def _pinned(package: Package) -> Package:
    installer = "pip" if package.installer in ("uv", "poetry") else package.installer
    modules = package.modules[:1] if installer == "editable" else ()  # the one sign that its source is there
    return replace(package, installer=installer, location="", imports_from="", hides=(), modules=modules, over_conda="")


def _stored(results: dict[str, Result], device: str) -> dict[str, Result]:
    """Return the results that a lock holds, with a gap only where one is wrong."""
    stored = {}
    for probe, result in results.items():
        if result.status == "unsupported" or probe.startswith("torch.copy.to_") or is_unrepeatable(result, device):
            continue
        exception = result.reason.partition(":")[0]  # its type is the behaviour; its text may quote the machine
        fault = first_beyond_limit(result, device)
        stored[probe] = replace(result, gaps=(fault,) if fault else (), reason=exception)
    return stored


def _steadied(lock: Fingerprint, previous: Fingerprint) -> dict[str, dict[str, Result]]:
    """Keep each stored result that still holds, and those of devices that this machine lacks."""
    outcomes = ResultComparison(Side("previous", previous), Side("new", lock)).outcomes
    drifted = {(finding.device, finding.subject) for finding, _ in outcomes if finding.code == "drift"}
    results = dict(previous.results)
    for device, new in lock.results.items():
        old = previous.results.get(device, {})
        kept = {}
        for probe, result in old.items():
            if probe in lock.unrepeatable or (probe in new and result.gaps != new[probe].gaps):
                continue
            still_holds = probe in new and (device, probe) not in drifted
            if still_holds or _is_left_to_the_machine(probe, result, lock, previous):
                kept[probe] = result
        results[device] = new | kept
    return results


def _is_left_to_the_machine(probe: str, result: Result, lock: Fingerprint, previous: Fingerprint) -> bool:
    if result.kind not in ("seeded", "unspecified"):
        return False
    name = lock.package_of(library_of(probe))
    pins = [(side.packages.get(name), side.files.get(name), side.python.abi) for side in (lock, previous)]
    return pins[0] == pins[1]
