"""The numerical libraries that this process has really loaded."""

from __future__ import annotations

import ctypes
import os
import re
import sys

from ...common.privacy import place
from .files import read_text

_NUMERICAL = re.compile(
    r"(?:lib)?(?:torch(?:_cpu|_cuda|_hip)?\.|c10\.|mkl_(?:rt|core|\w+_thread)|(?:scipy_)?openblas"
    r"|blis|c?blas\.|Accelerate$|gomp|i?omp\d*(?:md)?[-.]|vcomp|dnnl"
    r"|cudnn\d*[._]\d*\.?(?:so|dll)|cublas|cudart|cuda\.|nvcuda|nccl|nvJitLink"
    r"|amdhip|MIOpen|rocblas|jpeg|turbojpeg)"
)


def loaded_libraries() -> list[str]:
    paths = {"darwin": _macos, "win32": _windows}.get(sys.platform, _linux)()
    return sorted({place(path) for path in set(paths) if _NUMERICAL.match(os.path.basename(path))})


def _linux() -> list[str]:
    return re.findall(r" r-xp [^/\n]*(/.*)", read_text("/proc/self/maps"))


def _macos() -> list[str]:
    dyld = ctypes.CDLL(None)
    dyld._dyld_get_image_name.restype = ctypes.c_char_p
    return [
        os.fsdecode(dyld._dyld_get_image_name(index) or b"")
        for index in range(dyld._dyld_image_count())
    ]


def _windows() -> list[str]:
    kernel = vars(ctypes)["WinDLL"]("kernel32")
    modules, used = (ctypes.c_void_p * 4096)(), ctypes.c_ulong()
    kernel.K32EnumProcessModules(
        ctypes.c_void_p(-1), modules, ctypes.sizeof(modules), ctypes.byref(used)
    )
    name = ctypes.create_unicode_buffer(4096)
    return [
        name.value
        for module in modules
        if module and kernel.GetModuleFileNameW(ctypes.c_void_p(module), name, len(name))
    ]
