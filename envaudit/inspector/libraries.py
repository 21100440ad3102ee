"""The audited libraries. Each module of `probes/` whose name starts with a library's key holds probes of it."""

from __future__ import annotations

from typing import NamedTuple


class Library(NamedTuple):
    module: str
    packages: tuple[str, ...]  # the normalised PyPI names under which it is installed, the usual one first
    on_numpy: bool = True
    deep_only: bool = False
    slow: bool = False  # its probes end last unless the others give way


_OPENCV = tuple(f"opencv{contrib}-python{gui}" for contrib in ("", "-contrib") for gui in ("", "-headless"))

# The key is the first word of each probe id. Slow libraries come first, so that they start first.
LIBRARIES = {
    "torch": Library("torch", ("torch",), on_numpy=False),
    "torchvision": Library("torchvision", ("torchvision",), on_numpy=False, slow=True),
    "librosa": Library("librosa", ("librosa",), deep_only=True, slow=True),
    "sklearn": Library("sklearn", ("scikit-learn",), slow=True),
    "scipy": Library("scipy", ("scipy",)),
    "pandas": Library("pandas", ("pandas",)),
    "skimage": Library("skimage", ("scikit-image",)),
    "opencv": Library("cv2", (*_OPENCV, "opencv")),
    "imageio": Library("imageio", ("imageio",)),
    "pillow": Library("PIL.Image", ("pillow", "pillow-simd")),
    "numpy": Library("numpy", ("numpy",)),
    "tifffile": Library("tifffile", ("tifffile",)),
    "tokenizers": Library("tokenizers", ("tokenizers",), on_numpy=False),
    "yaml": Library("yaml", ("pyyaml",), on_numpy=False),
    "python": Library("sys", ("python",), on_numpy=False),
}
AUDITED_PACKAGES = {package: key for key, library in LIBRARIES.items() for package in library.packages}
