"""Takes the fingerprints in this folder again: python -m fingerprints.capture"""

from pathlib import Path

import envaudit
from tests.emulated import Arm, Windows
from tests.environments import CONDA_MKL, CONDA_OPENBLAS, NEW_IMAGEIO, OLD_IMAGEIO, PIP_TORCH

EXAMPLES = {
    "imageio-2.19.5": OLD_IMAGEIO,
    "imageio-2.31.1": NEW_IMAGEIO,
    "torch-pip": PIP_TORCH,
    "torch-conda-mkl": CONDA_MKL,
    "torch-conda-openblas": CONDA_OPENBLAS,
}

EMULATED = {"arm-emulated": Arm(), "windows-emulated": Windows()}

for name, environment in (EXAMPLES | EMULATED).items():
    fingerprint = envaudit.snapshot(environment.build(), deep=name in EMULATED)
    envaudit.save(fingerprint, Path(__file__).with_name(f"{name}.json"))
