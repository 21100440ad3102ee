"""Real Pythons for Arm and for Windows, which run on x86-64 Linux under qemu and wine."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.command import ROOT
from tests.environments import Environment, Unavailable, built_once, micromamba, uv

# These have wheels for all three platforms.
PINS = "numpy==2.3.5 pillow==12.0.0 imageio==2.37.2 scipy==1.16.3 pandas==2.3.3 torch==2.9.1"
_QEMU = "qemu-aarch64-static"
_WINE = Path("/usr/lib/wine/wine64")
# conda ships Microsoft's own runtime, which has functions that wine's lacks.
_NATIVE_LIBRARIES = (
    "ucrtbase,vcomp140,msvcp140,msvcp140_1,msvcp140_2,msvcp140_atomic_wait,vcruntime140,"
    "vcruntime140_1,concrt140"
)


@dataclass(frozen=True)
class Emulated:
    """Python 3.11 with space-separated requirements."""

    pip: str = PINS

    def build(self) -> Path:
        """Return a script that runs as that Python does."""
        return built_once(self) / "python"

    def create(self, folder: Path) -> None:
        raise NotImplementedError

    def install(self, target: Path, *requirements: object) -> None:
        options = ["--python-platform", self.platform, "--python-version=3.11"]
        uv("pip", "install", *options, "--target", target, *requirements)

    def natively(self) -> Environment:
        """The same packages for this machine."""
        pins = [pin for pin in self.pip.split() if not pin.startswith("torch=")]
        # torch's wheel for x86 would bring gigabytes of CUDA.
        torch = "pytorch=2.9.1=cpu_mkl* numpy=2.3.5" if "torch=" in self.pip else "python"
        return Environment(" ".join(pins), conda=torch)


class Arm(Emulated):
    platform = "aarch64-manylinux_2_28"

    def create(self, folder):
        if not shutil.which("apt-get"):
            raise Unavailable("emulating Arm needs Debian or Ubuntu")
        folder.mkdir()
        # Unpacked, since installing qemu would register it with the kernel.
        for package in ("qemu-user-static", "libc6-arm64-cross"):
            subprocess.run(["apt-get", "download", "-qq", package], cwd=folder, check=True)
            (archive,) = folder.glob(f"{package}*.deb")
            subprocess.run(["dpkg", "--extract", archive, folder / "root"], check=True)
            archive.unlink()
        for program in (folder / "root/usr/bin").iterdir():
            if program.name not in (_QEMU, "qemu-aarch64"):
                program.unlink()
        prefix = folder / "env"
        options = ["--prefix", prefix, "--platform=linux-aarch64", "--no-pyc"]
        micromamba("create", *options, "python=3.11", "libstdcxx", CONDA_OVERRIDE_GLIBC="2.28")
        self.install(prefix / "lib/python3.11/site-packages", *self.pip.split())
        # Python is told that it is this script, so that its children are emulated too.
        inner = prefix / "bin/python-emulated"
        qemu = (
            f"{folder}/root/usr/bin/{_QEMU} -cpu neoverse-n1 -L {folder}/root/usr/aarch64-linux-gnu"
        )
        _write_script(inner, f'exec {qemu} -0 {inner} {prefix}/bin/python3.11 "$@"')
        _write_script(folder / "python", f'exec {inner} "$@"')


class Windows(Emulated):
    platform = "x86_64-pc-windows-msvc"

    def create(self, folder):
        if not _WINE.exists():
            raise Unavailable("emulating Windows needs Debian's wine and wine64")
        folder.mkdir()
        variables = {
            "WINEPREFIX": folder / "wine",
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": f"mscoree,mshtml,winedbg.exe=;{_NATIVE_LIBRARIES}=n,b",
            "USER": "tester",
            "KMP_AFFINITY": "disabled",  # torch's OpenMP would call a function that wine lacks
        }
        exports = "".join(f"export {name}='{value}'\n" for name, value in variables.items())
        # wine's services would keep the pipes of the program that starts them open.
        start = f"{_WINE.with_name('wineserver64')} -p30 && {_WINE} wineboot"
        start = f"flock -o {folder}/turn sh -c '{start}' </dev/null >/dev/null 2>&1\n"
        _write_script(folder / "run", f'{exports}{start}exec {_WINE} "$@"')
        (folder / "wine").mkdir()
        subprocess.run([folder / "run", "winecfg", "-v", "win10"], check=True)
        prefix = folder / "wine/drive_c/users/tester/env"
        micromamba("create", "--prefix", prefix, "--platform=win-64", "--no-pyc", "python=3.11")
        # On Linux, micromamba lays out pure packages as for Linux.
        misplaced, site = "lib/python3.11/site-packages", "Lib/site-packages"
        shutil.copytree(prefix / misplaced, prefix / site, dirs_exist_ok=True)
        for name in ("lib", "bin"):
            shutil.rmtree(prefix / name, ignore_errors=True)
        for record in prefix.glob("conda-meta/*.json"):
            record.write_text(record.read_text().replace(misplaced, site))
        self.install(prefix / site, *self.pip.split())
        python = r"C:\users\tester\env\python.exe"
        _write_script(folder / "python", f"exec {folder}/run '{python}' \"$@\"")

    def with_envaudit(self, folder):
        """Install envaudit for Windows into a folder, and return the command that runs it."""
        self.install(folder, ROOT)
        start = f"import sys; sys.path.insert(0, 'Z:{folder}'); import envaudit.cli as cli"
        return [self.build(), "-c", f"{start}; sys.exit(cli.main())"]


def _write_script(path, commands):
    path.write_text(f"#!/bin/sh\n{commands}\n")
    os.chmod(path, 0o755)
