"""imageio, through each entry point. Pillow's reading of the same bytes is the witness that tells whose change it is."""

from __future__ import annotations

from typing import Iterator

from ..probe import Probe, Target, each, table
from .image_files import files

SETUP = """
import io
import imageio
import imageio.v2 as v2
import imageio.v3 as v3
import numpy as np
from PIL import Image
from .image_files import sample
from .inputs import texture
rgb = np.frombuffer(texture(12, 16, 3), "uint8").reshape(12, 16, 3)
frames = [rgb, rgb[::-1]]
"""

READING = """
imread          imageio.imread($file)
v2_imread       v2.imread($typical)
v3_imread       v3.imread($file)
get_reader      imageio.get_reader($typical).get_data(0)
mimread         imageio.mimread($animation)
imiter          list(v3.imiter($animation))
improps         properties = v3.improps($typical); (properties.shape, str(properties.dtype))
as_rgb          imageio.imread($typical, pilmode="RGB")
as_grey         v3.imread($typical, mode="L")
"""
OTHERS = """
tiff            imageio.imread($tiff, format="TIFF")
v3_tiff         v3.imread($tiff, extension=".tif")
volread         imageio.volread(sample("multi-page TIFF"), format="TIFF")
gif_meta        imageio.get_reader(sample("animated GIF")).get_meta_data(0)["duration"]
write_png       Image.open(io.BytesIO(imageio.imwrite("<bytes>", $array, format="PNG")))
write_jpeg      Image.open(io.BytesIO(imageio.imwrite("<bytes>", rgb, format="JPEG")))
write_gif       gif = Image.open(io.BytesIO(imageio.mimwrite("<bytes>", frames, format="GIF"$timing))); {key: gif.info.get(key) for key in ("duration", "loop")}
"""


def probes(target: Target) -> Iterator[Probe]:
    typical = files("^(1|16)-bit grey|grey palette|rotated JPEG|4:2:0|^animated GIF")
    for probe in table(
        "imageio", READING, file=files("(?<!TIFF)$"), typical=typical, animation=files("animated")
    ):
        (file,) = probe.labels
        row = "frames" if "animated" in file else "open"
        yield probe._replace(witness=f"pillow.{row}.{file}")
    yield from table(
        "imageio",
        OTHERS,
        tiff=files("TIFF"),
        array={
            **each("uint8 uint16", 'rgb[..., 0].astype("{}")'),
            "unit_floats": "rgb / 255",
            "bool": "rgb[..., 0] > 99",
        },
        timing={"default": "", "duration": ", duration=50", "fps": ", fps=5"},
    )
