"""tifffile: reading, and which axes survive a round trip under each kind of metadata."""

from __future__ import annotations

from typing import Iterator

from ..probe import Probe, Target, table
from .image_files import files

SETUP = """
import io
import numpy as np
import tifffile
from .image_files import sample
def stack(*shape):
    return np.arange(np.prod(shape), dtype="uint16").reshape(shape)
def written(array, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, array, **options)
    return io.BytesIO(file.getvalue())
ome = (
    '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06"><Image ID="Image:0">'
    '<Pixels ID="Pixels:0" Type="uint16" DimensionOrder="XYZCT" SizeT="1" SizeC="2" SizeZ="1" SizeY="5" SizeX="6">'
    '<TiffData/></Pixels></Image></OME>'
)
"""

CALLS = """
imread      tifffile.imread($file)
round_trip  tifffile.imread(written(stack($shape)$metadata))
pages       [page.shape for page in tifffile.TiffFile(written(stack($shape))).pages]
own_ome     tifffile.imread(written(stack(1, 2, 1, 5, 6), description=ome))
dtypes      [tifffile.imread(written(stack(5, 8).astype(dtype))) for dtype in ("bool", "int8", "float16")]
"""


def probes(target: Target) -> Iterator[Probe]:
    shapes = {"three_first": "3, 5, 6", "four_last": "5, 6, 4", "ones": "1, 2, 1, 5, 6"}
    metadata = {
        "shaped": "",
        "plain": ", metadata=None",
        "imagej": ", imagej=True",
        "ome": ", ome=True",
    }
    return table("tifffile", CALLS, file=files("TIFF"), shape=shapes, metadata=metadata)
