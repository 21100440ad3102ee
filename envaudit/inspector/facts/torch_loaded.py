"""What torch says of itself once imported. This opens the accelerators, so no fork may follow."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

import torch

from ...common.privacy import describe

_SETTINGS = """
    get_default_dtype() get_num_threads() are_deterministic_algorithms_enabled() is_grad_enabled()
    is_autocast_enabled() is_autocast_cpu_enabled()
    backends.mkldnn.enabled backends.mkldnn.deterministic
    backends.cudnn.enabled backends.cudnn.benchmark backends.cudnn.deterministic
    backends.cuda.matmul.allow_fp16_reduced_precision_reduction
    backends.cuda.matmul.allow_fp16_accumulation
    backends.cuda.matmul.allow_bf16_reduced_precision_reduction
    backends.cuda.fp16_bf16_reduction_math_sdp_allowed() backends.cuda.flash_sdp_enabled()
    backends.cuda.mem_efficient_sdp_enabled() backends.cuda.math_sdp_enabled()
    backends.cuda.cudnn_sdp_enabled() backends.cuda.preferred_blas_library()
    backends.cuda.preferred_linalg_library()
"""
# Once the newer attributes have been set, reading the older ones can raise.
_OLD_PRECISION = (
    "backends.cuda.matmul.allow_tf32 backends.cudnn.allow_tf32 get_float32_matmul_precision()"
)
_NEW_PRECISION = """
    backends.fp32_precision backends.cuda.matmul.fp32_precision backends.cudnn.conv.fp32_precision
    backends.cudnn.rnn.fp32_precision backends.mkldnn.matmul.fp32_precision
    backends.mkldnn.conv.fp32_precision
"""
_CONFIG_PATTERNS = {
    "blas": r"BLAS_INFO=(\w+)",
    "mkl": r"Math Kernel Library Version (\S+)",
    "onednn": r"(?:MKL-DNN|oneDNN) v(\S+)",
    "openmp": r"- OpenMP (\d+)",
    "compiler": r"- ((?:GCC|clang|MSVC) \S+)",
    "cpu_capability": r"CPU capability usage: (.+)",
    "cudnn_built": r"CUDNN_VERSION=([\d.]+)",
}


def torch_loaded() -> dict[str, Any]:
    config = torch.__config__.show()
    matches = {name: re.search(pattern, config) for name, pattern in _CONFIG_PATTERNS.items()}
    facts: dict[str, Any] = {name: match.group(1) for name, match in matches.items() if match}
    precision = _NEW_PRECISION if hasattr(torch.backends, "fp32_precision") else _OLD_PRECISION
    settings = {"torch." + name: _ask(name) for name in (_SETTINGS + precision).split()}
    denormal = torch.tensor([1e-39], dtype=torch.float32, device="cpu")
    settings["flush denormals"] = (denormal * 1).item() == 0
    facts["settings"] = {name: str(value) for name, value in settings.items() if value is not None}
    facts["device_error"] = _why_cuda_did_not_start()
    facts["numpy_error"] = _numpy_error()
    if torch.version.cuda or getattr(torch.version, "hip", None):
        compiled_for = _dotted(_ask("_C._cudnn.getCompileVersion()"))
        facts["cudnn_built"] = compiled_for or facts.get("cudnn_built", "")
        facts["cudnn_loaded"] = _dotted(_ask("_C._cudnn.getRuntimeVersion()"))
        facts["nccl"] = _dotted(_ask("cuda.nccl.version()"))
        facts["architectures"] = (_ask("_C._cuda_getArchFlags()") or "").split()
    return facts


def accelerators() -> list[str]:
    """Return the devices that torch lists, without opening any."""
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    gpus = [f"cuda:{index}" for index in range(count)]
    return gpus + (["mps"] if _ask("backends.mps.is_available()") else [])


def working_accelerators() -> list[str]:
    return [device for device in accelerators() if opened(device)[0]]


@lru_cache(maxsize=None)
def opened(device: str) -> tuple[str, str]:
    """Make a device the current one. Return its name if it really computes, and else why not."""
    try:
        if device != "mps":
            torch.cuda.set_device(device)
        (torch.ones(8, device=device) + 1).tolist()
        return _name(device), ""
    except Exception as error:
        return "", f"{device}: {describe(error)}"


def _ask(expression: str) -> Any:
    """None where this version or build has no such thing."""
    try:
        return eval("torch." + expression)
    except Exception:
        return None


def _dotted(version: Any) -> str:
    return ".".join(map(str, version)) if isinstance(version, tuple) else str(version or "")


def _numpy_error() -> str:
    try:
        torch.zeros(1, device="cpu").numpy()
    except Exception as error:
        return describe(error)
    return ""


def _why_cuda_did_not_start() -> str:
    """`is_available` gives the reason as a warning, once, to whoever asks first. This raises it."""
    is_built_for_it = torch.version.cuda or getattr(torch.version, "hip", None)
    try:
        if is_built_for_it and not torch.cuda.is_available():
            torch.cuda.init()
    except Exception as error:
        return describe(error)
    return ""


def _name(device: str) -> str:
    if device == "mps":
        return _ask("backends.mps.get_name()") or "Apple GPU"
    properties = torch.cuda.get_device_properties(device)
    architecture = (
        getattr(properties, "gcnArchName", "") if getattr(torch.version, "hip", None) else ""
    )
    return f"{properties.name} ({architecture or f'sm_{properties.major}{properties.minor}'})"
