"""Environments that are not what their package list says."""

import re
from collections.abc import Iterator

from ..findings import Finding, Severity
from ..fingerprint import Fingerprint, Package
from ..inspector.libraries import AUDITED_PACKAGES

_OPENMP = re.compile(r"/(?:lib)?(?:gomp|i?omp|vcomp)[^/]*$")
_TORCH_LIBRARY = re.compile(r"/(?:lib)?(?:torch|c10)[^/]*$")
_NUMPY_ABI = re.compile(
    r"numpy\.dtype size changed|_ARRAY_API|multiarray failed to import|compiled (?:using|against) (?:NumPy|A[PB]I)"
)
_INTRUDERS = {
    "<user-site>": "set PYTHONNOUSERSITE=1, or uninstall the copy in the user site",
    "<PYTHONPATH>": "take that folder off PYTHONPATH",
}


def installation_faults(fingerprint: Fingerprint) -> Iterator[Finding]:
    for number, remark in enumerate(fingerprint.remarks, 1):
        yield Finding("ambiguous", "warning", f"remark {number}", remark)
    for name, package in fingerprint.packages.items():
        yield from _shadowed(name, package, fingerprint)
        if package.over_conda:
            message = (
                f"{package.installer} installed {name} {package.version} over "
                f"conda's {package.over_conda}, whose files may remain"
            )
            severity: Severity = "error" if name == "torch" else "warning" if name in AUDITED_PACKAGES else "note"
            yield Finding(
                "pip-over-conda", severity, name, message, fix="remove it with both tools, then install it with one"
            )
    for name, files in fingerprint.files.items():
        if files.damaged:
            rest = files.damaged - len(files.examples)
            message = ", ".join(files.examples) + (f", and {rest} more" if rest else "")
            yield Finding("modified", _severity(name), name, message, fix=f"reinstall {name}")
    yield from _foreign_libraries(fingerprint)
    yield from _openmp_clash(fingerprint)
    yield from _torchvision_mismatch(fingerprint)
    yield from _numpy_abi_clash(fingerprint)


def _severity(package: str) -> Severity:
    return "error" if package in AUDITED_PACKAGES or package.startswith(("nvidia-", "libtorch")) else "warning"


def _shadowed(name: str, package: Package, fingerprint: Fingerprint) -> Iterator[Finding]:
    source = package.imports_from or package.location
    fix = next(
        (fix for label, fix in _INTRUDERS.items() if source.startswith(label)),
        f"uninstall every copy of {name}, then install one",
    )
    # An environment that overrides its base interpreter's copy is working as meant.
    hidden = [
        f"{version} in {location}"
        for version, location in package.hides
        if location == package.location or (location.startswith("<env>") and not source.startswith("<env>"))
    ]
    is_isolated = fingerprint.python.environment in ("conda", "venv")
    if package.imports_from and package.installer != "editable":
        message = f"{name} {package.version} is installed in {package.location}, but imports from {source}"
        yield Finding("shadowed", _severity(name), name, message, fix=fix)
    elif hidden and not package.over_conda:
        # Without an environment, the user site is where packages are meant to go.
        severity = _severity(name) if is_isolated or not source.startswith("<user-site>") else "note"
        yield Finding(
            "shadowed", severity, name, f"{name} {package.version} in {source} hides {', '.join(hidden)}", fix=fix
        )
    elif is_isolated and name in AUDITED_PACKAGES and source.startswith("<user-site>"):
        yield Finding(
            "shadowed", "warning", name, f"{name} comes from the user site and not from this environment", fix=fix
        )


def _foreign_libraries(fingerprint: Fingerprint) -> Iterator[Finding]:
    torch, package = fingerprint.libraries.get("torch"), fingerprint.packages.get("torch")
    if torch is None or package is None or package.installer not in ("pip", "uv", "conda"):
        return
    home = "<env>" if package.installer == "conda" else package.location
    has_own_cudnn = any("cudnn" in name for name in fingerprint.packages)
    for library in torch.native:
        is_torch = bool(_TORCH_LIBRARY.search(library))
        if (is_torch or (has_own_cudnn and "cudnn" in library)) and not library.startswith((home, torch.location)):
            fix = "take that folder off LD_LIBRARY_PATH and LD_PRELOAD"
            yield Finding(
                "foreign-library",
                "error",
                "torch" if is_torch else "cudnn",
                f"torch has loaded {library} in place of its own",
                fix=fix,
            )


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
            yield Finding(
                "torch-companion",
                "error",
                name,
                f"its compiled ops do not fit torch {torch.version}: {symptoms[0]}",
                fix=fix,
            )
        elif pin and pin.partition("+")[0] != torch.version.partition("+")[0]:
            yield Finding(
                "torch-companion", "error", name, f"built for torch {pin}, and torch is {torch.version}", fix=fix
            )


def _numpy_abi_clash(fingerprint: Fingerprint) -> Iterator[Finding]:
    if "numpy" not in fingerprint.packages:
        return
    results = fingerprint.results.get("cpu", {})
    symptoms = {
        probe.partition(".")[0]: result.reason
        for probe, result in results.items()
        if result.reason and _NUMPY_ABI.search(result.reason)
    }
    if fingerprint.torch_loaded and fingerprint.torch_loaded.numpy_error and "numpy" in fingerprint.libraries:
        symptoms["torch"] = fingerprint.torch_loaded.numpy_error
    for library, symptom in symptoms.items():
        name = fingerprint.package_of(library)
        message = f"{name} was compiled for another numpy than {fingerprint.packages['numpy'].version}: {symptom}"
        yield Finding(
            "numpy-abi",
            "error",
            name,
            message,
            impact="breakdown",
            fix=f"upgrade {name}, or install the numpy of its day",
        )
