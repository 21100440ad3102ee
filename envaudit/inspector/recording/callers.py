"""Finds the user's own code on the stack, and the key that its text gives."""

from __future__ import annotations

import os
import sys
import tokenize
from functools import lru_cache
from types import FrameType
from typing import NamedTuple

from ...values.seals import Key


class Caller(NamedTuple):
    file: str
    line: int
    is_the_users: bool = True


def nearest_caller() -> Caller | None:
    """Return the innermost line of the user's code or, where a worker has none, of a library.

    Return None while a library is being imported, since it then reads only its own data.
    """
    in_a_library = None
    frame: FrameType | None = sys._getframe()
    while frame:
        file = frame.f_code.co_filename
        if file.startswith("<frozen importlib"):
            return None
        if "-packages" in file:
            in_a_library = in_a_library or Caller(file, frame.f_lineno, is_the_users=False)
        elif not file.startswith(("<", os.path.dirname(os.__file__))):
            return Caller(file, frame.f_lineno)
        frame = frame.f_back
    return in_a_library


def key_of_the_calling_code() -> Key:
    """Return the key of the user's source file that is running, or else that of the script."""
    caller = nearest_caller()
    if caller and caller.is_the_users and os.path.isfile(caller.file):
        return _key_of_file(caller.file)
    return _key_of_file(getattr(sys.modules["__main__"], "__file__", None) or os.devnull)


@lru_cache(maxsize=None)
def _key_of_file(path: str) -> Key:
    with tokenize.open(path) as file:
        return Key.of_code(file.read(), os.environ.get("ENVAUDIT_KEY", ""))
