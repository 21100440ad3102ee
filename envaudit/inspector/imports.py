"""Notices that a module is about to be imported, and takes no part in finding it."""

from __future__ import annotations

import sys
from contextlib import contextmanager
from typing import Callable, Iterator


class _Listener:
    tell: Callable[[], None] | None = None

    def find_spec(self, *arguments: object) -> None:
        tell, self.tell = self.tell, None
        if tell:
            tell()


_listener = _Listener()


@contextmanager
def hearing_of_an_import(tell: Callable[[], None] | None) -> Iterator[None]:
    """Call `tell` at the first import of a new module in the block, if there is any."""
    if tell and _listener not in sys.meta_path:
        sys.meta_path.insert(0, _listener)
    _listener.tell = tell
    try:
        yield
    finally:
        _listener.tell = None
