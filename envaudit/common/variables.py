"""The allow-list of environment variables that change numerics."""

from __future__ import annotations

import re
from typing import Mapping

from .privacy import SECRET_NAME, scrub

# By prefix where the set keeps growing.
_NUMERIC_VARIABLE = re.compile(
    r"(?:ATEN|MKL|ONEDNN|DNNL|OMP|KMP|OPENBLAS|BLIS|VECLIB|NPY)_\w+"
    r"|(?:CUBLAS|CUBLASLT|CUDNN|MIOPEN|HIPBLASLT|ROCBLAS)_\w+"
    r"|TORCH_(?:ALLOW|BLAS|CUBLAS|CUDNN|LINALG|MKLDNN|ROCM|FORCE)\w*"
    r"|PYTORCH_(?:MPS|TUNABLEOP|MIOPEN)_\w+"
    r"|PYTORCH_(?:ENABLE_MPS_FALLBACK|SKIP_CUDNN_COMPATIBILITY_CHECK|JIT)"
    r"|NVIDIA_TF32_OVERRIDE|NCCL_(?:ALGO|PROTO)|(?:CUDA|HIP|ROCR)_VISIBLE_DEVICES"
    r"|CUDA_(?:DEVICE_ORDER|LAUNCH_BLOCKING|FORCE_PTX_JIT|MODULE_LOADING)|HSA_OVERRIDE_GFX_VERSION"
    r"|OPENCV_(?:CPU_DISABLE|IPP)|JSIMD_\w+|NUMBA_DISABLE_JIT|PANDAS_COPY_ON_WRITE"
    r"|PYTHON(?:HASHSEED|OPTIMIZE|NOUSERSITE|UTF8)"
)
_PATH_VARIABLES = (
    "PYTHONPATH",
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "DYLD_LIBRARY_PATH",
    "DYLD_INSERT_LIBRARIES",
)
_PLAIN_VALUE = re.compile(r"[\w .,:=+{}-]*", re.ASCII)


def numeric_variables(variables: Mapping[str, str]) -> dict[str, str]:
    """Return those that change numerics, with <set> for a value that may be private."""
    found = {name: "<set>" for name in _PATH_VARIABLES if variables.get(name)}
    for name, value in variables.items():
        if _NUMERIC_VARIABLE.fullmatch(name) and not SECRET_NAME.search(name):
            found[name] = scrub(value) if _PLAIN_VALUE.fullmatch(value) else "<set>"
    return found
