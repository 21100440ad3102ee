"""Make a thumbnail of a test card and report its brightness."""

import logging
import random
import tempfile
import uuid
from pathlib import Path

from PIL import Image, ImageOps, ImageStat

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(process)d %(message)s")
log = logging.getLogger("thumbnail")


def thumbnail(path):
    with Image.open(path) as picture:
        return ImageOps.invert(picture).resize((32, 32), Image.Resampling.BILINEAR)


card = Image.radial_gradient("L").crop((0, 0, 200, 160))
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / f"{uuid.uuid4().hex}.png"
    card.save(path)
    log.info("saved %s, modified at %f", path, path.stat().st_mtime)
    small = thumbnail(path)
log.info("one pixel: %d", small.getpixel((random.randrange(32), random.randrange(32))))
print(small.size, small.getextrema(), round(ImageStat.Stat(small).mean[0], 3))
