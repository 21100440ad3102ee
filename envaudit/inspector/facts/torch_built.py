"""What torch/version.py says of the build. It is only read, so this works when torch does not."""

from __future__ import annotations

import os
from importlib.machinery import PathFinder

from .files import read_text

_FIELDS = {
    "__version__": "version",
    "git_version": "commit",
    "cuda": "cuda",
    "hip": "hip",
    "xpu": "xpu",
}


def torch_built() -> dict[str, str] | None:
    """Return the fields of `fingerprint.TorchBuilt`, or None without torch."""
    spec = PathFinder.find_spec("torch")
    if not (spec and spec.origin):
        return None
    import ast

    fields = {}
    for statement in ast.parse(read_text(os.path.dirname(spec.origin), "version.py")).body:
        if isinstance(statement, ast.Assign):
            target = statement.targets[0]
        elif isinstance(statement, ast.AnnAssign) and statement.value:
            target = statement.target
        else:
            continue
        # Python 3.7 has its own kind of node for a string.
        text = vars(statement.value).get("value") or vars(statement.value).get("s")
        if isinstance(target, ast.Name) and target.id in _FIELDS and isinstance(text, str):
            fields[_FIELDS[target.id]] = text
    return fields or None
