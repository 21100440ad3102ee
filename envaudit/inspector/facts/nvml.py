"""The NVIDIA driver and GPUs, asked without torch, and without sending a 300 KB binding."""

from __future__ import annotations

import ctypes
import os
import sys
from typing import Any

_DRIVER_NOT_LOADED = 9
_ERRORS = {
    4: "no permission",
    15: "a GPU has fallen off the bus",
    18: "the driver's library and kernel module differ",
}


class _Nvml:
    """Any call may be missing or unsupported, so each one that fails gives None."""

    def __init__(self, library: ctypes.CDLL) -> None:
        self.library = library

    def call(self, function: str, *arguments: Any) -> bool:
        return hasattr(self.library, function) and getattr(self.library, function)(*arguments) == 0

    def text(self, function: str, *arguments: Any) -> str | None:
        buffer = ctypes.create_string_buffer(96)
        if not self.call(function, *arguments, buffer, len(buffer)):
            return None
        return buffer.value.decode(errors="replace")

    def numbers(self, function: str, *arguments: Any, count: int = 1) -> list[int] | None:
        outputs = [ctypes.c_int() for _ in range(count)]
        if not self.call(function, *arguments, *map(ctypes.byref, outputs)):
            return None
        return [output.value for output in outputs]

    def gpu(self, index: int) -> dict[str, Any]:
        handle, memory = ctypes.c_void_p(), (ctypes.c_ulonglong * 3)()
        if not self.call("nvmlDeviceGetHandleByIndex_v2", index, ctypes.byref(handle)):
            return {"name": "a GPU that does not answer"}
        capability = self.numbers("nvmlDeviceGetCudaComputeCapability", handle, count=2)
        mig = self.numbers("nvmlDeviceGetMigMode", handle, count=2)
        has_memory = self.call("nvmlDeviceGetMemoryInfo", handle, memory)
        return {
            "name": self.text("nvmlDeviceGetName", handle) or "unknown",
            "capability": "{}.{}".format(*capability) if capability else "",
            "memory_mib": memory[0] >> 20 if has_memory else 0,
            "mig": bool(mig and mig[0]),
        }


def nvidia() -> dict[str, Any] | None:
    library = _open()
    status = library.nvmlInit_v2() if library else _DRIVER_NOT_LOADED
    if library is None or status == _DRIVER_NOT_LOADED:
        return None
    if status:
        return {"error": _ERRORS.get(status, f"NVML error {status}")}
    nvml = _Nvml(library)
    cuda = nvml.numbers("nvmlSystemGetCudaDriverVersion_v2")
    cuda = cuda or nvml.numbers("nvmlSystemGetCudaDriverVersion")
    (count,) = nvml.numbers("nvmlDeviceGetCount_v2") or [0]
    return {
        "driver": nvml.text("nvmlSystemGetDriverVersion") or "",
        "cuda": f"{cuda[0] // 1000}.{cuda[0] % 1000 // 10}" if cuda else "",
        "gpus": [nvml.gpu(index) for index in range(count)],
    }


def _open() -> ctypes.CDLL | None:
    windows = [
        os.path.join(os.environ.get("WINDIR", ""), "System32", "nvml.dll"),
        os.path.join(os.environ.get("PROGRAMFILES", ""), "NVIDIA Corporation", "NVSMI", "nvml.dll"),
    ]
    for name in windows if sys.platform == "win32" else ["libnvidia-ml.so.1"]:
        try:
            return ctypes.CDLL(name)
        except OSError:
            continue
    return None
