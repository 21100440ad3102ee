"""What tells two builds of one version apart. An empty trait is unknown, and tells nothing."""

from .. import versions
from ..common.names import is_known_channel
from ..fingerprint import Fingerprint, Package
from ..fingerprint.record import Python

Build = dict[str, str]

# pip and uv install the same wheel, so the installer alone makes no other build.
_SOURCES = {"pip": "pip wheel", "uv": "pip wheel", "poetry": "pip wheel", "unknown": ""}
_BLAS_NAMES = {"open": "OpenBLAS", "generic": "generic BLAS", "accelerate": "Accelerate"}


def python_build(python: Python) -> Build:
    builder = python.build or python.compiler
    return {"abi": python.abi, "builder": builder, "implementation": python.implementation}


def package_build(name: str, package: Package, side: Fingerprint) -> Build:
    """Return the traits of a package's build, the most telling first."""
    build = {"name": name, "source": _SOURCES.get(package.installer, package.installer)}
    if is_known_channel(package.channel):
        build["channel"] = package.channel
    if label := versions.label(package.version):
        build["label"] = f"+{label}"
    elif not side.is_partial:
        build["label"] = "no local label"
    build["build"] = package.build
    if name == "torch":
        build |= _torch_build(side)
    files = side.files.get(name)
    if files and not files.damaged:
        build["files"] = f"files {files.digest[:8]}"
        if files.outside:
            build["outside"] = f"files {files.outside[:8]}"
    if package.digest:
        build["contents"] = f"contents {package.digest}"
    return build


def telling_apart(a: Build, b: Build) -> tuple[str, str]:
    """Return each side's differing traits, but for those that follow from another."""
    differing = [trait for trait in a if a[trait] and b.get(trait) and a[trait] != b[trait]]
    implied = ["contents", "files", "outside"]
    if "source" in differing:
        implied += ["label", "build"]
    telling = [trait for trait in differing if trait not in implied] or differing[:1]
    return ", ".join(a[trait] for trait in telling), ", ".join(b[trait] for trait in telling)


def _torch_build(side: Fingerprint) -> Build:
    build = {}
    if built := side.torch_built:
        if built.cuda:
            build["accelerator"] = f"CUDA {built.cuda}"
        else:
            build["accelerator"] = f"ROCm {built.hip}" if built.hip else "no CUDA"
    if loaded := side.torch_loaded:
        mkl = loaded.mkl.partition("-")[0]
        build["blas"] = f"MKL {mkl}" if mkl else _BLAS_NAMES.get(loaded.blas, loaded.blas)
        if loaded.cudnn_loaded:
            build["cudnn"] = f"cuDNN {loaded.cudnn_loaded}"
    return build
