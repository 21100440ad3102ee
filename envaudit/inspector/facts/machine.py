"""The operating system, the processor and the interpreter."""

from __future__ import annotations

import os
import platform
import re
import sys
from contextlib import suppress
from importlib import import_module
from importlib.machinery import EXTENSION_SUFFIXES
from typing import Any

from . import conda
from .files import read_text

# Only the instruction sets by which numerical libraries choose kernels.
_NUMERIC_FEATURE = re.compile(
    r"sse4_2|avx|fma$|f16c|amx|asimd|neon|sve|sme(?!p)|bf16|i8mm|fphp|vsx"
)
_MACOS_FEATURES = (
    "avx2_0",
    "avx512f",
    "neon",
    "arm.FEAT_FP16",
    "arm.FEAT_BF16",
    "arm.FEAT_I8MM",
    "arm.FEAT_SME",
)
# Windows knows these by number, and has none for FMA, F16C or the extensions of AVX-512.
_WINDOWS_FEATURES = {"neon": 19, "sse4_2": 38, "avx": 39, "avx2": 40, "avx512f": 41}
_WINDOWS_CPU = r"HARDWARE\DESCRIPTION\System\CentralProcessor\0"


def system() -> dict[str, object]:
    details = {"darwin": _macos, "win32": _windows}.get(sys.platform, _linux)()
    return {
        "os": platform.system(),
        "machine": platform.machine(),
        "cores": os.cpu_count() or 0,
        **details,
    }


def python() -> dict[str, str]:
    package = conda.installed(sys.base_prefix).get("python")
    return {
        "version": platform.python_version(),
        "implementation": platform.python_implementation(),
        "abi": EXTENSION_SUFFIXES[0].split(".")[1],
        "compiler": platform.python_compiler().strip(),
        "build": f"conda {package.build}" if package else "",
        "channel": conda.details(package).channel if package else "",
        "environment": _kind_of_environment(),
    }


def _kind_of_environment() -> str:
    if conda.installed(sys.prefix):
        return "conda"
    return "system" if sys.prefix == sys.base_prefix else "venv"


def _linux() -> dict[str, object]:
    cpuinfo = read_text("/proc/cpuinfo")
    libc = "musl" if "musl" in EXTENSION_SUFFIXES[0] else ""
    with suppress(OSError, ValueError):
        libc = os.confstr("CS_GNU_LIBC_VERSION") or libc
    flags = _first(r"^(?:flags|Features)\s*: (.*)", cpuinfo).split()
    return {
        "release": _first(r'^PRETTY_NAME="?([^"\n]*)', read_text("/etc/os-release")),
        "kernel": _first(
            r"^([\d.]+)", platform.release()
        ),  # a self-built kernel's suffix can name its owner
        "libc": libc,
        "cpu": _first(r"^(?:model name|CPU part)\s*: (.*)", cpuinfo),
        "instruction_sets": sorted(filter(_NUMERIC_FEATURE.match, flags)),
    }


def _macos() -> dict[str, object]:
    import subprocess

    names = ["machdep.cpu.brand_string", *(f"hw.optional.{feature}" for feature in _MACOS_FEATURES)]
    answer = subprocess.run(["/usr/sbin/sysctl", *names], capture_output=True, text=True).stdout
    return {
        "release": f"macOS {platform.mac_ver()[0]}",
        "kernel": platform.release(),
        "cpu": _first(r"brand_string: (.*)", answer),
        "instruction_sets": re.findall(r"(\w+): 1$", answer, re.MULTILINE),
    }


def _windows() -> dict[str, object]:
    import ctypes

    winreg: Any = import_module("winreg")
    cpu = platform.processor()  # which is only a family and a model's number
    with suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, _WINDOWS_CPU) as key:
        cpu = winreg.QueryValueEx(key, "ProcessorNameString")[0].strip()
    is_present = vars(ctypes)["windll"].kernel32.IsProcessorFeaturePresent
    return {
        "release": f"Windows {platform.release()}",
        "kernel": platform.version(),
        "cpu": cpu,
        "instruction_sets": [
            name for name, number in _WINDOWS_FEATURES.items() if is_present(number)
        ],
    }


def _first(pattern: str, text: str) -> str:
    match = re.search(pattern, text, re.MULTILINE)
    return match.group(1) if match else ""
