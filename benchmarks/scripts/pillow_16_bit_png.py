"""Measure how far a stored depth map is from a reference plane."""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image


def load_depth(path):
    picture = Image.open(path)  # <- changes
    return np.array(picture.crop((2, 2, 14, 14)))


millimetres = np.linspace(800, 1400, 256).reshape(16, 16).astype(np.uint16)
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "depth.png"
    Image.fromarray(millimetres).save(path)
    depth = load_depth(path)

offset = depth - 1100
print(f"mean distance from the plane: {np.abs(offset).mean():.1f} mm")
