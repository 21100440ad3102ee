"""Ctrl-C and its like. Each unwinds the command, so that no draft or half-built folder is left."""

import os
import signal
import sys

from ..signals import STOP_SIGNALS

_UNTOUCHED = (signal.SIG_DFL, signal.default_int_handler)  # nohup has its way


class Interrupts:
    """From now on, these signals raise KeyboardInterrupt."""

    def __init__(self) -> None:
        self.received = 0  # the number of the latest signal
        for number in STOP_SIGNALS:
            if signal.getsignal(number) in _UNTOUCHED:
                signal.signal(number, self._interrupt)
        sys.unraisablehook = self._repeat_if_lost

    def exit_if_any(self) -> None:
        """Exit as that signal does, without waiting for threads that serve other hosts."""
        if self.received:
            os._exit(128 + self.received)

    def _interrupt(self, number: int, frame: object) -> None:
        self.received = number
        raise KeyboardInterrupt(number)

    def _repeat_if_lost(self, unraisable: "sys.UnraisableHookArgs") -> None:
        """Python drops an exception that is raised in a finaliser, so send the signal again."""
        if unraisable.exc_type is KeyboardInterrupt and self.received:
            from threading import Timer

            Timer(0.01, os.kill, (os.getpid(), self.received)).start()
        else:
            sys.__unraisablehook__(unraisable)
