"""Tells a thread that works while all others wait, so that the order of its work is fixed."""

from __future__ import annotations

import re
from threading import get_ident, main_thread

from .operation import Operation

# Calls that only start a thread or wait for one, and so change nothing that it works on.
_WAITING = re.compile(r"time\.sleep|(.* )?(threading\.Thread|concurrent)\b.*")


class Threads:
    def __init__(self) -> None:
        self._stacks: dict[int, list[Operation]] = {}  # what each thread is in the middle of
        self._undisturbed: set[int] = set()

    def register(self, stack: list[Operation]) -> None:
        """Hear of the calling thread, before its first operation."""
        self._stacks[get_ident()] = stack
        if get_ident() != main_thread().ident:
            self._undisturbed.add(get_ident())

    def ends_undisturbed(self, operation: Operation) -> bool:
        """Hear that an operation ends. Return whether its thread has worked alone so far."""
        if not self._undisturbed:
            return False
        own = get_ident()
        if _is_work(operation):
            self._undisturbed &= {own}  # its work disturbs all the others
        if own in self._undisturbed and self._is_another_working(own):
            self._undisturbed.discard(own)
        return own in self._undisturbed

    def _is_another_working(self, own: int) -> bool:
        for thread, stack in list(self._stacks.items()):
            if thread != own and any(map(_is_work, list(stack))):
                return True
        return False


def _is_work(operation: Operation) -> bool:
    return not operation.is_plain and not _WAITING.fullmatch(operation.callee.name)
