"""Turn a field's outline into a mask and report the area it covers."""

from PIL import Image, ImageDraw, ImageOps

OUTLINE = [(47, 46), (46, 47), (8, 47), (8, 20), (73, 20)]
SQUARE_METRES_PER_PIXEL = 4


def to_mask(outline):
    mask = Image.new("L", (80, 60), 0)
    pen = ImageDraw.Draw(mask)
    pen.polygon(outline, fill=255)  # <- changes
    return mask


mask = to_mask(OUTLINE)
north_up = ImageOps.flip(mask)
covered = north_up.histogram()[255]
print(f"{covered * SQUARE_METRES_PER_PIXEL} square metres within {north_up.getbbox()}")
