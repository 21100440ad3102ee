"""Tells the user's own files from installed ones, and names them without saying whose they are."""

from __future__ import annotations

import os
import sys
from functools import lru_cache

from ..facts.distributions import is_inside
from ..facts.files import list_folder

_STANDARD_LIBRARY = os.path.dirname(os.path.realpath(os.__file__))
_START = os.getcwd()
_PROJECT = os.path.realpath(_START)


@lru_cache(maxsize=None)
def is_the_users(path: str) -> bool:
    """Return whether a source file is neither installed nor made by a library as it runs."""
    if "-packages" + os.sep in path:
        return False
    path = os.path.realpath(path)
    if "-packages" + os.sep in path or is_inside(path, _STANDARD_LIBRARY):
        return False
    root = _import_root(path)
    if root in (_PROJECT, os.path.realpath(sys.path[0] if sys.path else _PROJECT)):
        return True
    if any(name.endswith(".dist-info") for name in list_folder(root)):  # as from pip's --target
        return False
    return is_inside(path, _PROJECT) or not _is_generated(root or path)


def is_in_the_standard_library(path: str) -> bool:
    return path.startswith("<frozen") or (
        "-packages" not in path and is_inside(os.path.realpath(path), _STANDARD_LIBRARY)
    )


def shown_path(path: str) -> str:
    """Return a file's path from the working directory, unless that would tell too much."""
    path = os.path.realpath(path)
    holds_the_home = is_inside(os.path.realpath(os.path.expanduser("~")), _PROJECT)
    if is_inside(path, _PROJECT) and not holds_the_home:
        return os.path.relpath(path, _PROJECT).replace(os.sep, "/")
    return module_path(path)


def module_path(path: str) -> str:
    """Return a file's path from the folder that it is imported from."""
    path = os.path.realpath(path)
    root = _import_root(path) or os.path.dirname(path)
    return os.path.relpath(path, root).replace(os.sep, "/")


def _import_root(path: str) -> str:
    roots = [os.path.realpath(entry) for entry in sys.path if isinstance(entry, str)]
    return max((root for root in roots if is_inside(path, root)), key=len, default="")


def _is_generated(path: str) -> bool:
    """Libraries write modules to a cache, or to a folder that `tempfile` has just made."""
    *_, parent, name = ["", *path.split(os.sep)]
    is_temporary = any(each.startswith("tmp") and len(each) == 11 for each in (parent, name))
    return is_temporary or any(cache in path for cache in (".cache", "torchinductor_"))
