"""The kernels that a GPU usually runs, and that deterministic mode replaces with others."""

from __future__ import annotations

from typing import Iterator

from ...common.names import FLOAT64
from ..probe import Probe, Target, table
from .grid import FLOATS, TORCH_SETUP, in_dtypes

DETERMINISTIC = False
SETUP = (
    TORCH_SETUP
    + """
line = make(2, 4, 9)
image = make(2, 4, 5, 7)
volume = make(1, 2, 3, 4, 5)
x = make(5, 9)
source = make(7, 9, seed=1)
index = make.integers(5, 7)
"""
)

KERNELS = """
bilinear        F.interpolate(image, (8, 9), mode="bilinear")
bilinear_down   F.interpolate(image, (3, 4), mode="bilinear", align_corners=True)
bicubic         F.interpolate(image, (6, 9), mode="bicubic")
linear          F.interpolate(line, 13, mode="linear")
trilinear       F.interpolate(volume, (4, 5, 3), mode="trilinear")
replicate       F.pad(image, (2, 1, 0, 1), mode="replicate")
replicate3d     F.pad(volume, (1, 1, 0, 1, 1, 0), mode="replicate")
reflect         F.pad(image, (2, 1, 0, 1), mode="reflect")
conv2d          F.conv2d(image, make(4, 4, 3, 3), padding=1)
conv_transpose  F.conv_transpose2d(image, make(4, 2, 3, 3), stride=2)
index_add       x.index_add(0, index, source)
index_select    x.index_select(0, index)
scatter_add     x.scatter_add(0, make.integers(5, 7, 9), source)
gather          x.gather(1, make.integers(9, 5, 8))
cumsum          x.cumsum(1)
"""


def probes(target: Target) -> Iterator[Probe]:
    if target.device != "cpu":
        dtypes = FLOATS if target.deep else ["float32"]
        kernels = table("torch.usual", KERNELS, topic="usual kernel")
        yield from in_dtypes(kernels, target, dtypes, "weighted", [FLOAT64])
