"""Pillow: reading, converting, resizing and the augmentations built on it."""

from __future__ import annotations

from typing import Iterator

from ..probe import Probe, Target, each, rows, table
from .image_files import files

SETUP = """
import io
import numpy as np
from PIL import Image
from PIL import ImageChops
from PIL import ImageDraw
from PIL import ImageEnhance
from PIL import ImageFilter
from PIL import ImageOps
from PIL import ImageSequence
from PIL import ImageStat
from .image_files import sample
from .inputs import texture
rgb = Image.frombytes("RGB", (16, 12), texture(12, 16, 3))
grey = Image.frombytes("L", (16, 12), texture(12, 16))
rgba = Image.frombytes("RGBA", (16, 12), texture(12, 16, 4))
palette = Image.open(sample("palette PNG"))
bilevel = Image.open(sample("1-bit grey PNG"))
int32 = grey.convert("I").point(lambda value: value * 200)
uint16 = Image.frombytes("I;16", (16, 12), texture(12, 16, 2))
floats = grey.convert("F")
canvas = Image.new("L", (20, 16))
draw = ImageDraw.Draw(canvas)
def saved(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return Image.open(io.BytesIO(file.getvalue()))
"""

READING = """
open            Image.open($file)
open_as_rgb     Image.open($indirect).convert("RGB")
frames          [frame.copy() for frame in ImageSequence.Iterator(Image.open($animation))]
exif_transpose  ImageOps.exif_transpose(Image.open($rotated))
draft           image = Image.open(sample("4:2:0 JPEG")); image.draft("L", (12, 8)); image
asarray         np.asarray($image)
asarray_16bit   np.asarray(Image.open(sample("16-bit grey PNG")))
fromarray       Image.fromarray(np.asarray(grey).astype("$dtype"))
"""
EDITING = """
convert         rgb.convert("$mode")
to_grey         $image.convert("L")
resize          $image.resize((11, 7))
shrink          rgb.resize((7, 5), Image.$filter)
enlarge         grey.resize((23, 17), Image.$filter)
thumbnail       rgb.thumbnail((7, 7)); rgb
reduce          rgb.reduce(3)
crop            rgb.crop((-2, 1.5, 9.5, 14))
rotate          rgb.rotate(17)
rotate_expand   grey.rotate(33, Image.BILINEAR, expand=True)
affine          grey.transform((16, 12), Image.AFFINE, (1, 0.3, -1, 0.1, 0.9, 0.5), Image.BICUBIC)
perspective     grey.transform((16, 12), Image.PERSPECTIVE, (1, 0.2, 0, 0.1, 1, 0, 0.01, 0.02))
composite       Image.alpha_composite(rgba, rgba.rotate(180))
paste           rgb.paste(rgba, (2, 1), rgba); rgb
blend           Image.blend(rgb, rgb.rotate(180), 0.3)
quantize        rgb.quantize(16).convert("RGB")
point           grey.point(lambda value: value * 0.7)
bbox            draw.point([(3, 4), (9, 7)], 9); (canvas.getbbox(), Image.new("RGBA", (4, 4), (9, 0, 0, 0)).getbbox())
statistics      ImageStat.Stat(rgb).mean + ImageStat.Stat(rgb).stddev
enhance         ImageEnhance.$enhancer(rgb).enhance(1.4)
blur            rgb.filter(ImageFilter.GaussianBlur(1.3))
filter          grey.filter(ImageFilter.$kernel)
posterize       ImageOps.posterize(rgb, 3)
fit             ImageOps.fit(rgb, (7, 7))
pad             ImageOps.pad(rgb, (13, 13))
contain         ImageOps.contain(rgb, (9, 9))
multiply        ImageChops.multiply(rgb, rgb.rotate(180))
polygon         draw.polygon([(1.5, 2), (17, 4.5), (12, 14), (9, 6), (3, 13)], fill=1, outline=2); canvas
ellipse         draw.ellipse((2, 1, 17, 12), fill=1, outline=2); canvas
line            draw.line([(1, 1), (18, 9), (4, 14)], fill=1, width=3); canvas
rectangle       draw.rectangle((2.5, 3, 14, 11.7), fill=1, outline=2, width=2); canvas
text            draw.text((1, 1), "Ag", fill=255); canvas
rounded         draw.rounded_rectangle((1, 1, 17, 12), 4, fill=1); draw.arc((3, 3, 15, 12), 20, 250, fill=2, width=2); canvas
derived_sizes   [(image.thumbnail((9, 9)), image.size)[1] for image in (rgb.resize(size) for size in ((31, 17), (17, 30), (40, 3)))]
histogram       grey.histogram(), floats.getextrema(), rgba.getchannel("A").entropy()
save_jpeg       saved(rgb, "JPEG")
save_gif        saved(rgb, "GIF").convert("RGB")
save_png        saved($lossless, "PNG")
""" + rows("autocontrast equalize solarize invert grayscale", "ImageOps.{}(rgb)")


def probes(target: Target) -> Iterator[Probe]:
    return table(
        "pillow",
        READING + EDITING,
        file=files(),
        indirect=files("palette|alpha|16-bit grey|CMYK"),
        animation=files("animated|multi-page"),
        rotated=files("rotated"),
        image=each("rgb grey rgba palette bilevel int32 uint16 floats"),
        lossless=each("rgba bilevel uint16"),
        dtype=each("bool uint16 int32 float64"),
        mode=each("1 L LA P HSV YCbCr CMYK I F"),
        filter=each("NEAREST BILINEAR BICUBIC LANCZOS BOX"),
        enhancer=each("Brightness Contrast Color Sharpness"),
        kernel=each("SHARPEN SMOOTH FIND_EDGES MedianFilter UnsharpMask"),
    )
