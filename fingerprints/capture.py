"""Takes the fingerprints in this folder again: python -m fingerprints.capture"""

from pathlib import Path

import envaudit
from tests.environments import CONDA_MKL, CONDA_OPENBLAS, NEW_IMAGEIO, OLD_IMAGEIO, PIP_TORCH

EXAMPLES = {
    "imageio-2.19.5": OLD_IMAGEIO,
    "imageio-2.31.1": NEW_IMAGEIO,
    "torch-pip": PIP_TORCH,
    "torch-conda-mkl": CONDA_MKL,
    "torch-conda-openblas": CONDA_OPENBLAS,
}

for name, environment in EXAMPLES.items():
    envaudit.save(envaudit.snapshot(environment.build()), Path(__file__).with_name(f"{name}.json"))
