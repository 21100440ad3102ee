"""What tells two builds of one version apart. An empty trait is unknown, and differs from nothing."""

from ..fingerprint import Fingerprint, Package
from ..fingerprint.names import is_known_channel
from ..fingerprint.record import Python

Build = dict[str, str]

# pip and uv install the same wheel, so the installer alone makes no other build.
_SOURCES = {"pip": "pip wheel", "uv": "pip wheel", "poetry": "pip wheel", "unknown": ""}
_BLAS_NAMES = {"open": "OpenBLAS", "generic": "generic BLAS", "accelerate": "Accelerate"}


def python_build(python: Python) -> Build:
    return {"abi": python.abi, "builder": python.build or python.compiler, "implementation": python.implementation}


def package_build(name: str, package: Package, side: Fingerprint) -> Build:
    label, files = package.version.partition("+")[2], side.files.get(name)
    unlabelled = "" if side.is_partial else "no local label"
    return {
        "name": name,
        "source": _SOURCES.get(package.installer, package.installer),
        "channel": package.channel if is_known_channel(package.channel) else "",
        "label": f"+{label}" if label else unlabelled,
        "build": package.build,
        **(_torch_build(side) if name == "torch" else {}),
        "files": f"files {files.digest[:8]}" if files and not files.damaged else "",
        "outside": f"files {files.outside[:8]}" if files and files.outside and not files.damaged else "",
        "contents": package.digest and f"contents {package.digest}",
    }


def telling_apart(a: Build, b: Build) -> tuple[str, str]:
    """Each side's differing traits, without those that follow from another. Empty for one and the same build."""
    differing = [trait for trait in a if a[trait] and b.get(trait) and a[trait] != b[trait]]
    implied = ["contents", "files", "outside"]
    if "source" in differing:
        implied += ["label", "build"]
    telling = [trait for trait in differing if trait not in implied] or differing[:1]
    return ", ".join(a[trait] for trait in telling), ", ".join(b[trait] for trait in telling)


def _torch_build(side: Fingerprint) -> Build:
    found = {}
    if built := side.torch_built:
        found["accelerator"] = f"CUDA {built.cuda}" if built.cuda else f"ROCm {built.hip}" if built.hip else "no CUDA"
    if loaded := side.torch_loaded:
        mkl = loaded.mkl.partition("-")[0]
        found["blas"] = f"MKL {mkl}" if mkl else _BLAS_NAMES.get(loaded.blas, loaded.blas)
        found["cudnn"] = loaded.cudnn_loaded and f"cuDNN {loaded.cudnn_loaded}"
    return found
