"""Compiled code that does not fit together."""

import re
from collections.abc import Iterator

from ..findings import Finding
from ..fingerprint import Fingerprint
from ..fingerprint.names import library_of, public

_OPENMP = re.compile(r"/(?:lib)?(?:gomp|i?omp|vcomp)[^/]*$")
_TORCH_LIBRARY = re.compile(r"/(?:lib)?(?:torch|c10)[^/]*$")
_NUMPY_ABI = re.compile(
    r"numpy\.dtype size changed|_ARRAY_API|multiarray failed to import|compiled (?:using|against) (?:NumPy|A[PB]I)"
)


def binary_faults(fingerprint: Fingerprint) -> Iterator[Finding]:
    yield from _foreign_libraries(fingerprint)
    yield from _openmp_clash(fingerprint)
    yield from _torchvision_mismatch(fingerprint)
    yield from _numpy_abi_clash(fingerprint)


def _foreign_libraries(fingerprint: Fingerprint) -> Iterator[Finding]:
    torch, package = fingerprint.libraries.get("torch"), fingerprint.packages.get("torch")
    if torch is None or package is None or package.installer not in ("pip", "uv", "conda"):
        return
    home = "<env>" if package.installer == "conda" else package.location
    has_own_cudnn = any("cudnn" in name for name in fingerprint.packages)
    for library in torch.native:
        is_torch = bool(_TORCH_LIBRARY.search(library))
        if (is_torch or (has_own_cudnn and "cudnn" in library)) and not library.startswith((home, torch.location)):
            message = f"torch has loaded {library} in place of its own"
            fix = "take that folder off LD_LIBRARY_PATH and LD_PRELOAD"
            yield Finding("foreign-library", "error", "torch" if is_torch else "cudnn", message, fix=fix)


def _openmp_clash(fingerprint: Fingerprint) -> Iterator[Finding]:
    torch = fingerprint.libraries.get("torch")
    runtimes = [library for library in torch.native if _OPENMP.search(library)] if torch else []
    if len(runtimes) > 1:
        message = f"two OpenMP runtimes are loaded, which can hang or miscount threads: {', '.join(runtimes)}"
        yield Finding(
            "openmp-clash", "warning", "torch", message, fix="install torch and numpy with the same tool, pip or conda"
        )


def _torchvision_mismatch(fingerprint: Fingerprint) -> Iterator[Finding]:
    torch = fingerprint.packages.get("torch")
    if torch is None:
        return
    results = fingerprint.results.get("cpu", {})
    symptoms = [
        result.reason
        for probe, result in results.items()
        if probe.startswith("torchvision.")
        and re.search(r"torchvision::|custom C\+\+ ops|different CUDA", result.reason)
    ]
    for name in ("torchvision", "torchaudio"):
        pin = fingerprint.packages[name].torch_pin if name in fingerprint.packages else ""
        fix = f"install torch and {name} in one command, from one index"
        if name == "torchvision" and symptoms:
            message = f"its compiled ops do not fit torch {torch.version}: {symptoms[0]}"
            yield Finding("torch-companion", "error", name, message, fix=fix)
        elif pin and public(pin) != public(torch.version):
            message = f"built for torch {pin}, and torch is {torch.version}"
            yield Finding("torch-companion", "error", name, message, fix=fix)


def _numpy_abi_clash(fingerprint: Fingerprint) -> Iterator[Finding]:
    if "numpy" not in fingerprint.packages:
        return
    results = fingerprint.results.get("cpu", {})
    symptoms = {
        library_of(probe): result.reason
        for probe, result in results.items()
        if result.reason and _NUMPY_ABI.search(result.reason)
    }
    if fingerprint.torch_loaded and fingerprint.torch_loaded.numpy_error and "numpy" in fingerprint.libraries:
        symptoms["torch"] = fingerprint.torch_loaded.numpy_error
    for library, symptom in symptoms.items():
        name = fingerprint.package_of(library)
        message = f"{name} was compiled for another numpy than {fingerprint.packages['numpy'].version}: {symptom}"
        fix = f"upgrade {name}, or install the numpy of its day"
        yield Finding("numpy-abi", "error", name, message, impact="breakdown", fix=fix)
