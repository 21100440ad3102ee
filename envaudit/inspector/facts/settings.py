"""Environment variables and start-up code that change numerics, from an allow-list."""

from __future__ import annotations

import os
import re
import sys
from hashlib import blake2b
from typing import Mapping

from ..privacy import SECRET_NAME, scrub
from .files import read_text

# By prefix where the set keeps growing.
_NUMERIC_VARIABLE = re.compile(
    r"(?:ATEN|MKL|ONEDNN|DNNL|OMP|KMP|OPENBLAS|BLIS|VECLIB|NPY|CUBLAS|CUBLASLT|CUDNN|MIOPEN|HIPBLASLT|ROCBLAS)_\w+"
    r"|TORCH_(?:ALLOW|BLAS|CUBLAS|CUDNN|LINALG|MKLDNN|ROCM|FORCE)\w*|PYTORCH_(?:MPS|TUNABLEOP|MIOPEN)_\w+"
    r"|PYTORCH_(?:ENABLE_MPS_FALLBACK|SKIP_CUDNN_COMPATIBILITY_CHECK|JIT)|NVIDIA_TF32_OVERRIDE|NCCL_(?:ALGO|PROTO)"
    r"|(?:CUDA|HIP|ROCR)_VISIBLE_DEVICES|CUDA_(?:DEVICE_ORDER|LAUNCH_BLOCKING|FORCE_PTX_JIT|MODULE_LOADING)"
    r"|HSA_OVERRIDE_GFX_VERSION|OPENCV_(?:CPU_DISABLE|IPP)|JSIMD_\w+|NUMBA_DISABLE_JIT|PANDAS_COPY_ON_WRITE"
    r"|PYTHON(?:HASHSEED|OPTIMIZE|NOUSERSITE|UTF8)"
)
_PATH_VARIABLES = ("PYTHONPATH", "LD_LIBRARY_PATH", "LD_PRELOAD", "DYLD_LIBRARY_PATH", "DYLD_INSERT_LIBRARIES")
_PLAIN_VALUE = re.compile(r"[\w .,:=+{}-]*", re.ASCII)


def numeric_variables(variables: Mapping[str, str]) -> dict[str, str]:
    found = {name: "<set>" for name in _PATH_VARIABLES if variables.get(name)}
    for name, value in variables.items():
        if _NUMERIC_VARIABLE.fullmatch(name) and not SECRET_NAME.search(name):
            found[name] = scrub(value) if _PLAIN_VALUE.fullmatch(value) else "<set>"
    return found


def settings() -> dict[str, str]:
    found = numeric_variables(os.environ)
    for hook in ("sitecustomize", "usercustomize"):
        file = getattr(sys.modules.get(hook), "__file__", None)
        # Debian and Homebrew keep one in the standard library, which does nothing numerical.
        if file and os.path.dirname(file) != os.path.dirname(os.__file__):
            found[hook] = "code " + blake2b(read_text(file).encode(), digest_size=3).hexdigest()
    return dict(sorted(found.items()))
