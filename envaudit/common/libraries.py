"""The libraries that envaudit has probes for."""

from __future__ import annotations

from typing import NamedTuple


class Library(NamedTuple):
    module: str
    packages: tuple[str, ...]  # the PyPI names that it is installed under, the usual one first
    on_numpy: bool = True
    deep_only: bool = False
    slow: bool = False  # its probes end last unless the others give way


_OPENCV = (
    "opencv-python",
    "opencv-python-headless",
    "opencv-contrib-python",
    "opencv-contrib-python-headless",
    "opencv",
)

# The key begins each probe's id, and the name of each module of probes. Slow libraries come first,
# so that they start first.
LIBRARIES = {
    "torch": Library("torch", ("torch",), on_numpy=False),
    "torchvision": Library("torchvision", ("torchvision",), on_numpy=False, slow=True),
    "librosa": Library("librosa", ("librosa",), deep_only=True, slow=True),
    "sklearn": Library("sklearn", ("scikit-learn",), slow=True),
    "scipy": Library("scipy", ("scipy",)),
    "pandas": Library("pandas", ("pandas",)),
    "skimage": Library("skimage", ("scikit-image",)),
    "opencv": Library("cv2", _OPENCV),
    "imageio": Library("imageio", ("imageio",)),
    "pillow": Library("PIL.Image", ("pillow", "pillow-simd")),
    "numpy": Library("numpy", ("numpy",)),
    "tifffile": Library("tifffile", ("tifffile",)),
    "tokenizers": Library("tokenizers", ("tokenizers",), on_numpy=False),
    "yaml": Library("yaml", ("pyyaml",), on_numpy=False),
    "python": Library("sys", ("python",), on_numpy=False),
}
USER = "user"  # stands for a library, in the user's own probes

# The key of the library that each package provides.
PROBED_PACKAGES = {name: key for key, library in LIBRARIES.items() for name in library.packages}
