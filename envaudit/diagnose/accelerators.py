"""Why a GPU cannot be used, or is not."""

import re
from collections.abc import Iterator

from ..common.names import device_type
from ..findings import Finding
from ..fingerprint import Fingerprint
from ..fingerprint.record import Nvidia
from ..versions import numbers

# The oldest driver of each CUDA family.
_OLDEST_DRIVERS = {11: "450.80.02", 12: "525.60.13", 13: "580"}
_OLDEST_WINDOWS_DRIVERS = {11: "452.39", 12: "527.41", 13: "580"}
_INTEGRATED = {(5, 3), (6, 2), (7, 2), (8, 7), (10, 1)}  # these run only code built for them
_SHARE_A_LIBRARY = ("nvidia-nccl", "nvidia-cudnn")  # under one name in each CUDA family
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
        fix = "install a CUDA build of torch, if the GPU is meant to be used"
        yield Finding("cpu-build", "torch", message, fix=fix, facts=(nvidia.gpus[0].name,))


def _working_gpus(fingerprint: Fingerprint) -> int:
    devices = fingerprint.torch_loaded.devices if fingerprint.torch_loaded else {}
    return sum(device_type(device) == "cuda" for device in devices)


def _is_masked(fingerprint: Fingerprint, nvidia: Nvidia) -> bool:
    """Return whether the user hid every GPU. CUDA stops at the first invalid entry of the list."""
    first = fingerprint.settings.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0].strip()
    is_withheld = first.startswith("<")  # as a GPU's serial is
    indices = map(str, range(max(len(nvidia.gpus), 1)))
    return not is_withheld and first not in indices


def _old_driver(fingerprint: Fingerprint, nvidia: Nvidia, cuda: str) -> Iterator[Finding]:
    needed, offered = numbers(cuda)[:2], numbers(nvidia.cuda)[:2]
    if not needed:
        return
    table = _OLDEST_WINDOWS_DRIVERS if fingerprint.system.os == "Windows" else _OLDEST_DRIVERS
    oldest, driver = table.get(needed[0], ""), numbers(nvidia.driver)
    is_of_an_older_family = bool(offered) and offered[0] < needed[0]
    is_too_old = is_of_an_older_family or (bool(driver) and driver < numbers(oldest))
    facts = nvidia.driver, cuda
    if is_too_old and not _working_gpus(fingerprint):  # a compatibility package may make it work
        message = (
            f"driver {nvidia.driver} is too old for this torch, which is built for CUDA {cuda}"
        )
        fix = (
            f"install driver {oldest or 'for that CUDA'} or later, or a torch "
            f"built for CUDA {nvidia.cuda or 'of an older family'}"
        )
        yield Finding("old-driver", "driver", message, impact="breakdown", fix=fix, facts=facts)
    elif offered and offered < needed:
        message = (
            f"driver {nvidia.driver} knows CUDA {nvidia.cuda} and torch is built "
            f"for {cuda}: its kernels run, but newer PTX does not"
        )
        fix = "update the driver if torch.compile or an extension fails"
        finding = Finding("old-driver", "driver", message, fix=fix, facts=facts)
        yield finding.given("kernels still run")


def _missing_architectures(fingerprint: Fingerprint, nvidia: Nvidia) -> Iterator[Finding]:
    built_for = fingerprint.torch_loaded.architectures if fingerprint.torch_loaded else ()
    models = {(gpu.name, gpu.capability) for gpu in nvidia.gpus if gpu.capability}
    for name, capability in sorted(models):
        if not built_for or any(_runs_on(entry, numbers(capability)) for entry in built_for):
            continue
        message = f"{name} has compute capability {capability}"
        finding = Finding(
            "architecture",
            "torch",
            f"{message}, and this torch has kernels for {' '.join(built_for)}",
            impact="breakdown",
            fix="install a build of torch whose architecture list covers it",
            facts=(name, capability),
        )
        # On a mixed machine, the GPUs that the user chose may be fine.
        yield finding.given("another GPU works") if _working_gpus(fingerprint) else finding


def _runs_on(entry: str, gpu: tuple[int, ...]) -> bool:
    """Return whether code for an entry such as sm_90a runs on a GPU of that capability."""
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
    if fingerprint.torch_loaded is None or not (nvidia.gpus or nvidia.error):
        return
    is_divided = any(gpu.mig for gpu in nvidia.gpus)
    should_see_all = "CUDA_VISIBLE_DEVICES" not in fingerprint.settings and not is_divided
    expected = max(len(nvidia.gpus), 1) if should_see_all else 1
    working = _working_gpus(fingerprint)
    if working >= expected:
        return
    if nvidia.gpus:
        message = f"the driver lists {len(nvidia.gpus)} × {nvidia.gpus[0].name}"
    else:
        message = "the driver does not answer"
    message += f", and torch can use {working or 'none'}"
    cause = fingerprint.torch_loaded.device_error or nvidia.error
    finding = Finding(
        "unusable-gpu",
        "gpu",
        f"{message}: {cause}" if cause else message,
        impact="breakdown",
        fix="check the driver and the container's GPU access, "
        "or set CUDA_VISIBLE_DEVICES= to do without",
        facts=(str(len(nvidia.gpus)), str(working)),
    )
    yield finding.given("the GPU is busy") if re.search("out of memory|busy", cause) else finding


def _cudnn_mismatch(fingerprint: Fingerprint) -> Iterator[Finding]:
    torch = fingerprint.torch_loaded
    if torch is None or not (torch.cudnn_built and torch.cudnn_loaded):
        return
    built, loaded = numbers(torch.cudnn_built)[:2], numbers(torch.cudnn_loaded)[:2]
    if built[:1] != loaded[:1] or loaded < built:
        facts = torch.cudnn_built, torch.cudnn_loaded
        message = "torch is built for cuDNN {} and has loaded {}".format(*facts)
        fix = "take the other cuDNN off LD_LIBRARY_PATH, or reinstall torch with its dependencies"
        yield Finding("foreign-library", "cudnn", message, fix=fix, facts=facts)


def _mixed_cuda_wheels(fingerprint: Fingerprint) -> Iterator[Finding]:
    """Two CUDA families are sound side by side, unless the other's library has replaced torch's."""
    cuda = numbers(fingerprint.torch_built.cuda) if fingerprint.torch_built else ()
    torch = fingerprint.libraries.get("torch")
    loaded = {path.rpartition("/")[2] for path in torch.native} if torch else set()
    for name, package in fingerprint.packages.items():
        component, _, family = name.rpartition("-cu")
        if not cuda or family != str(cuda[0]):
            continue
        fix = f"reinstall {name}, which is the one of torch's CUDA family"
        lost = [each for each in package.overwritten if each[0] in loaded or not loaded]
        for library, other in lost[:1]:
            message = f"{other} has replaced the {library} of {name}"
            finding = Finding("mixed-cuda-wheels", component, message, fix=fix, facts=(name, other))
            yield finding if fingerprint.results else finding.given("only a name says so")
        others = [each for each in fingerprint.packages if each.startswith(f"{component}-cu")]
        if fingerprint.depth == "pasted" and component in _SHARE_A_LIBRARY and len(others) > 1:
            message = f"{' and '.join(others)} may install the same library, and the last one wins"
            finding = Finding("mixed-cuda-wheels", component, message, fix=fix)
            yield finding.given("only a name says so")
