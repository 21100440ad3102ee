"""Why a GPU cannot be used, or is not."""

import re
from collections.abc import Iterator

from ..findings import Finding, Severity
from ..fingerprint import Fingerprint
from ..fingerprint.record import Nvidia

# The oldest driver of each CUDA family, on Linux and on Windows.
_DRIVER_FLOORS = {11: ("450.80.02", "452.39"), 12: ("525.60.13", "527.41"), 13: ("580", "580")}
_INTEGRATED = {(5, 3), (6, 2), (7, 2), (8, 7), (10, 1)}  # these run only code that was built for them
_ARCHITECTURE = re.compile(r"(sm|compute)_(\d{1,3})(\d)([af]?)")


def accelerator_faults(fingerprint: Fingerprint) -> Iterator[Finding]:
    yield from _cudnn_mismatch(fingerprint)
    yield from _mixed_cuda_wheels(fingerprint)
    nvidia, built = fingerprint.nvidia, fingerprint.torch_built
    if nvidia is None or built is None or built.hip or _is_masked(fingerprint, nvidia):
        return
    if built.cuda:
        yield from _old_driver(fingerprint, nvidia, built.cuda)
        yield from _missing_architectures(fingerprint, nvidia)
        yield from _unusable_gpus(fingerprint, nvidia)
    elif nvidia.gpus:
        message = f"torch {built.version} is a CPU build, on a machine with {nvidia.gpus[0].name}"
        yield Finding(
            "cpu-build",
            "warning",
            "torch",
            message,
            fix="install a CUDA build of torch, if the GPU is meant to be used",
        )


def numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,9}", version)))


def _working_gpus(fingerprint: Fingerprint) -> int:
    return (
        sum(device.startswith("cuda") for device in fingerprint.torch_loaded.devices) if fingerprint.torch_loaded else 0
    )


def _is_masked(fingerprint: Fingerprint, nvidia: Nvidia) -> bool:
    """Whether the user hid every GPU. CUDA stops reading the list at its first invalid entry."""
    first = fingerprint.settings.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0].strip()
    return not (first.startswith("<") or first in map(str, range(max(len(nvidia.gpus), 1))))


def _old_driver(fingerprint: Fingerprint, nvidia: Nvidia, cuda: str) -> Iterator[Finding]:
    needed, offered = numbers(cuda)[:2], numbers(nvidia.cuda)[:2]
    floor = _DRIVER_FLOORS.get(needed[0] if needed else 0, ("", ""))[fingerprint.system.os == "Windows"]
    is_too_old = (offered and offered[:1] < needed[:1]) or (nvidia.driver and numbers(nvidia.driver) < numbers(floor))
    # A forward-compatibility package lets an old driver work.
    if is_too_old and not _working_gpus(fingerprint):
        message = f"driver {nvidia.driver} is too old for this torch, which is built for CUDA {cuda}"
        fix = (
            f"install driver {floor or 'for that CUDA'} or later, or a torch "
            f"built for CUDA {nvidia.cuda or 'of an older family'}"
        )
        yield Finding("old-driver", "error", "driver", message, impact="breakdown", fix=fix)
    elif offered and offered < needed:
        message = (
            f"driver {nvidia.driver} knows CUDA {nvidia.cuda} and torch is built "
            f"for {cuda}: its kernels run, but newer PTX does not"
        )
        yield Finding(
            "old-driver", "note", "driver", message, fix="update the driver if torch.compile or an extension fails"
        )


def _missing_architectures(fingerprint: Fingerprint, nvidia: Nvidia) -> Iterator[Finding]:
    built_for = fingerprint.torch_loaded.architectures if fingerprint.torch_loaded else ()
    # On a mixed machine, the GPUs that the user chose may be fine.
    severity: Severity = "warning" if _working_gpus(fingerprint) else "error"
    for name, capability in sorted({(gpu.name, gpu.capability) for gpu in nvidia.gpus if gpu.capability}):
        if built_for and not any(_runs_on(entry, numbers(capability)) for entry in built_for):
            message = (
                f"{name} has compute capability {capability}, and this torch has kernels for {' '.join(built_for)}"
            )
            fix = "install a build of torch whose architecture list covers it"
            yield Finding("architecture", severity, "torch", message, impact="breakdown", fix=fix)


def _runs_on(entry: str, gpu: tuple[int, ...]) -> bool:
    match = _ARCHITECTURE.fullmatch(entry)
    if not match:
        return False
    form, target, suffix = match[1], (int(match[2]), int(match[3])), match[4]
    if form == "compute" and not suffix:
        return gpu >= target
    if suffix == "a" or gpu in _INTEGRATED or target in _INTEGRATED:
        return gpu == target
    return gpu[:1] == target[:1] and gpu >= target


def _unusable_gpus(fingerprint: Fingerprint, nvidia: Nvidia) -> Iterator[Finding]:
    if fingerprint.torch_loaded is None:
        return
    working, cause = _working_gpus(fingerprint), fingerprint.torch_loaded.device_error or nvidia.error
    sees_all = "CUDA_VISIBLE_DEVICES" not in fingerprint.settings and not any(gpu.mig for gpu in nvidia.gpus)
    if (nvidia.gpus or nvidia.error) and working < (max(len(nvidia.gpus), 1) if sees_all else 1):
        listed = f"lists {len(nvidia.gpus)} × {nvidia.gpus[0].name}" if nvidia.gpus else "does not answer"
        message = f"the driver {listed}, and torch can use {working or 'none'}" + (f": {cause}" if cause else "")
        severity: Severity = "warning" if re.search("out of memory|busy", cause) else "error"
        fix = "check the driver and the container's GPU access, or set CUDA_VISIBLE_DEVICES= to do without"
        yield Finding("unusable-gpu", severity, "gpu", message, impact="breakdown", fix=fix)


def _cudnn_mismatch(fingerprint: Fingerprint) -> Iterator[Finding]:
    torch = fingerprint.torch_loaded
    if torch is None or not (torch.cudnn_built and torch.cudnn_loaded):
        return
    built, loaded = numbers(torch.cudnn_built)[:2], numbers(torch.cudnn_loaded)[:2]
    if built[:1] != loaded[:1] or loaded < built:
        message = f"torch is built for cuDNN {torch.cudnn_built} and has loaded {torch.cudnn_loaded}"
        fix = "take the other cuDNN off LD_LIBRARY_PATH, or reinstall torch with its dependencies"
        yield Finding("foreign-library", "error", "cudnn", message, fix=fix)


def _mixed_cuda_wheels(fingerprint: Fingerprint) -> Iterator[Finding]:
    families: dict[str, list[str]] = {}
    for name in fingerprint.packages:
        if match := re.fullmatch(r"(nvidia-[\w-]+)-cu\d+", name):
            families.setdefault(match[1], []).append(name)
    for component, names in families.items():
        if len(names) > 1:
            message = f"{' and '.join(names)} install the same files, so only the last one installed is there"
            fix = "uninstall both, then reinstall the one of torch's CUDA family"
            yield Finding("mixed-cuda-wheels", "error", component, message, fix=fix)
