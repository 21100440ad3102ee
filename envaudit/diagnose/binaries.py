"""Compiled code that does not fit together."""

import re
from collections.abc import Iterator

from .. import versions
from ..findings import Finding
from ..fingerprint import Fingerprint

_OPENMP = re.compile(r"/(?:lib)?(?:gomp|i?omp|vcomp)[^/]*$")
_TORCH_LIBRARY = re.compile(r"/(?:lib)?(?:torch|c10)[^/]*$")
_CUDNN_PACKAGE = re.compile(r"nvidia-cudnn(-cu\d+)?|(lib)?cudnn")  # and not its Python front end
_TORCHVISION_ABI = re.compile(r"torchvision::|custom C\+\+ ops|different CUDA")
_NUMPY_ABI = re.compile(
    r"numpy\.dtype size changed|_ARRAY_API|multiarray failed to import"
    r"|compiled (?:using|against) (?:NumPy|A[PB]I)"
)


def binary_faults(fingerprint: Fingerprint) -> Iterator[Finding]:
    yield from _foreign_libraries(fingerprint)
    yield from _openmp_clash(fingerprint)
    yield from _built_for_another_torch(fingerprint)
    yield from _built_for_another_numpy(fingerprint)


def _foreign_libraries(fingerprint: Fingerprint) -> Iterator[Finding]:
    torch, package = fingerprint.libraries.get("torch"), fingerprint.packages.get("torch")
    if torch is None or package is None or package.installer not in ("pip", "uv", "conda"):
        return
    home = "<env>" if package.installer == "conda" else package.location
    has_own_cudnn = any(map(_CUDNN_PACKAGE.fullmatch, fingerprint.packages))
    for library in torch.native:
        if library.startswith((home, torch.location)):
            continue
        if _TORCH_LIBRARY.search(library):
            subject = "torch"
        elif has_own_cudnn and "cudnn" in library:
            subject = "cudnn"
        else:
            continue
        message = f"torch has loaded {library} in place of its own"
        fix = "take that folder off LD_LIBRARY_PATH and LD_PRELOAD"
        yield Finding("foreign-library", subject, message, fix=fix, facts=(library,))


def _openmp_clash(fingerprint: Fingerprint) -> Iterator[Finding]:
    torch = fingerprint.libraries.get("torch")
    runtimes = tuple(filter(_OPENMP.search, torch.native)) if torch else ()
    if len(runtimes) > 1:
        message = "two OpenMP runtimes are loaded, which can hang or miscount threads: "
        message += ", ".join(runtimes)
        fix = "install torch and numpy with the same tool, pip or conda"
        yield Finding("openmp-clash", "torch", message, fix=fix, facts=runtimes)


def _built_for_another_torch(fingerprint: Fingerprint) -> Iterator[Finding]:
    torch = fingerprint.packages.get("torch")
    if torch is None:
        return
    symptoms = _symptoms(fingerprint, _TORCHVISION_ABI)
    for name in ("torchvision", "torchaudio"):
        pin = fingerprint.packages[name].torch_pin if name in fingerprint.packages else ""
        if name in symptoms:
            message = f"its compiled ops do not fit torch {torch.version}: {symptoms[name]}"
        elif versions.differ(pin, torch.version):
            message = f"built for torch {pin}, and torch is {torch.version}"
        else:
            continue
        fix = f"install torch and {name} in one command, from one index"
        yield Finding("torch-companion", name, message, fix=fix, facts=(torch.version,))


def _built_for_another_numpy(fingerprint: Fingerprint) -> Iterator[Finding]:
    numpy, torch = fingerprint.packages.get("numpy"), fingerprint.torch_loaded
    if numpy is None:
        return
    symptoms = _symptoms(fingerprint, _NUMPY_ABI)
    if torch and torch.numpy_error and "numpy" in fingerprint.libraries:
        symptoms["torch"] = torch.numpy_error
    for library, symptom in symptoms.items():
        name = fingerprint.package_of(library)
        yield Finding(
            "numpy-abi",
            name,
            f"{name} was compiled for another numpy than {numpy.version}: {symptom}",
            impact="breakdown",
            fix=f"upgrade {name}, or install the numpy of its day",
            facts=(numpy.version,),
        )


def _symptoms(fingerprint: Fingerprint, pattern: re.Pattern[str]) -> dict[str, str]:
    """Return, by library, the first failure of a probe whose reason has that pattern."""
    symptoms: dict[str, str] = {}
    for result in fingerprint.results.get("cpu", {}).values():
        if result.reason and pattern.search(result.reason):
            symptoms.setdefault(result.library, result.failure)
    return symptoms
