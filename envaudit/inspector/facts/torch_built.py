"""What torch/version.py says of the build. It is read and not imported, so this works when torch does not."""

from __future__ import annotations

import os
import re
from importlib.machinery import PathFinder

from .files import read_text

_FIELDS = {"__version__": "version", "git_version": "commit", "cuda": "cuda", "hip": "hip", "xpu": "xpu"}


def torch_built() -> dict[str, str] | None:
    spec = PathFinder.find_spec("torch")
    text = read_text(os.path.dirname(spec.origin), "version.py") if spec and spec.origin else ""
    assigned = re.findall(r"""^(\w+)(?::[^=\n]+)? ?= ['"]([^'"]*)['"]""", text, re.MULTILINE)
    return {_FIELDS[name]: value for name, value in assigned if name in _FIELDS} or None
