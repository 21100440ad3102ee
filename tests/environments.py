"""Builds real environments with uv and micromamba, and keeps them for tests and benchmarks."""

import hashlib
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from uv import find_uv_bin

CACHE = Path(os.environ.get("ENVAUDIT_TEST_CACHE", Path.home() / ".cache" / "envaudit-tests"))

# uv writes no bytecode, so without Python's own cache every run would compile torch anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ["MAMBA_COMPILE_PYC"] = "false"  # most of what it would compile is never imported
if "PIP_FIND_LINKS" in os.environ:
    os.environ.setdefault("UV_FIND_LINKS", os.environ["PIP_FIND_LINKS"])


class Unavailable(Exception):
    """This machine cannot build that environment."""


@dataclass(frozen=True)
class Environment:
    """Space-separated requirements. Those for conda are installed first."""

    pip: str = ""
    conda: str = ""
    python: str = "3.11"

    def build(self) -> Path:
        return built_once(self)

    def create(self, folder: Path) -> Path:
        """Make a copy for a test to break. Its files are hard links: replace them, never edit."""
        if self.conda:
            micromamba("create", "--prefix", folder, f"python={self.python}", *self.conda.split())
        else:
            uv("venv", "--python", self.interpreter(), folder)
        if self.pip:
            uv("pip", "install", "--python", python_in(folder), *self.pip.split())
        if not self.conda and os.name == "posix":
            share_bytecode(site_packages(folder))
        return folder

    def interpreter(self) -> Path | str:
        if self.python == "{}.{}".format(*sys.version_info):
            return sys.executable
        if shutil.which("micromamba"):
            return python_in(Environment(conda="python", python=self.python).build())
        return self.python  # uv finds or downloads it


def built_once(environment) -> Path:
    """Return the folder of an environment in the cache, creating it if it is not there."""
    folder = CACHE / hashlib.sha256(repr(environment).encode()).hexdigest()[:12]
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / ".built").exists():
            shutil.rmtree(folder, ignore_errors=True)
            environment.create(folder)
            (folder / ".built").touch()
    return folder


def share_bytecode(site: Path) -> None:
    """Have all environments with the same wheel use one `__pycache__`, so it is compiled once.

    uv links the same files into each. Python checks the bytecode against its source in any case.
    """
    for folder, folders, names in os.walk(site):
        sources = [Path(folder, name) for name in sorted(names) if name.endswith(".py")]
        if sources and Path(folder) != site and "__pycache__" not in folders:
            shared = CACHE / "bytecode" / str(sources[0].stat().st_ino)
            shared.mkdir(parents=True, exist_ok=True)
            Path(folder, "__pycache__").symlink_to(shared)


def python_in(folder: Path) -> Path:
    return next(
        path
        for inside in ("bin/python", "Scripts/python.exe", "python.exe")
        if (path := folder / inside).exists()
    )


def site_packages(folder: Path) -> Path:
    return next(folder.glob("[Ll]ib/**/site-packages")).resolve()


def uv(*arguments: object) -> None:
    _run(find_uv_bin(), "--quiet", *arguments)


def micromamba(*arguments: object, **variables: str) -> None:
    if not shutil.which("micromamba"):
        raise Unavailable("micromamba is not installed")
    with FileLock(CACHE / "micromamba.lock"):
        _run(
            "micromamba",
            *arguments,
            "--quiet",
            "--yes",
            "--override-channels",
            "--channel",
            "conda-forge",
            **variables,
        )


def _run(*command: object, **variables: str) -> None:
    words = list(map(str, command))
    done = subprocess.run(words, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stderr}")


TORCH = "torch==2.13.0"
BASE = Environment(f"{TORCH} numpy==2.4.6 pillow==11.3.0 imageio==2.37.0")
OLD_IMAGEIO = Environment(
    f"{TORCH} imageio==2.19.5 numpy==1.26.0 pillow==9.4.0"
    " six==1.16.0 idna==3.4 tqdm==4.64.0 attrs==22.2.0"
    " certifi==2022.12.7 click==8.1.3 pytz==2022.7"
)
NEW_IMAGEIO = Environment(
    f"{TORCH} imageio==2.31.1 numpy==1.26.4 pillow==9.5.0"
    " six==1.17.0 idna==3.7 tqdm==4.65.0 attrs==23.1.0"
    " certifi==2023.5.7 click==8.1.7 pytz==2023.3"
)
PIP_TORCH = Environment(f"{TORCH} numpy==2.4.6")
CONDA_MKL = Environment(conda="pytorch=2.13.0=cpu_mkl* numpy=2.4.6")
CONDA_OPENBLAS = Environment(conda="pytorch=2.13.0=cpu_generic* numpy=2.4.6 libblas=*=*openblas")
CUDA_TORCH = Environment("torch==2.14.1 numpy==2.4.6 pillow==11.3.0 imageio==2.37.0")
CUDA_BUILD = Environment("torch==2.14.1 torchvision==0.29.1 numpy==2.4.6 pillow==11.3.0")
IMAGES = Environment("numpy==1.26.4 pillow==9.5.0 imageio==2.31.1")
BARE = Environment()
DATA_STACK = Environment(
    f"{BASE.pip} scipy==1.17.1 pandas==3.0.0 scikit-learn==1.9.1 scikit-image==0.26.0"
    " opencv-python-headless==4.13.0.90 tifffile tokenizers==0.22.1 pyyaml==6.0.3"
)
REAL_MODELS = Environment(f"{CUDA_BUILD.pip} timm==1.0.20 transformers==4.57.1")
EVERY_KIND_OF_VALUE = Environment(
    f"{TORCH} numpy==2.4.6 pandas==3.0.0 scipy==1.17.1 pillow==11.3.0 pyarrow==21.0.0"
    " polars==1.34.0 jax==0.7.2"
)
LATEST_PYTHON = Environment(python="3.15")
LATEST = Environment(
    "torch==2.16.0 torchvision==0.29.2 numpy==2.6.0 pillow==13.1.0 imageio==2.39.0 scipy==1.18.1"
    " pandas==3.1.2 scikit-learn==1.10.0 opencv-python-headless==5.1.0.95 tifffile==2027.1.6"
    " tokenizers==1.0.1 pyyaml==6.0.5",
    python="3.15",
)
