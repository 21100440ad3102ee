"""Finds and ends every process that a script started, even one that has left its parent."""

import ctypes
import os
import sys
from collections.abc import Mapping
from contextlib import suppress

import psutil

_PR_SET_CHILD_SUBREAPER = 36
# These end by themselves once their clients have, and first free the shared memory.
_CLEANERS = ("resource_tracker", "semaphore_tracker", "torch_shm_manager")
_CLEANING_SECONDS = 2


class Descendants:
    """The processes that begin from now on with `variables`, and all that they start.

    On Linux that includes every new child of this process. Leaving a `with` block ends them.
    """

    def __init__(self, variables: Mapping[str, str] | None = None) -> None:
        # Each run's mark has a name of its own, so that one run may start another.
        self._mark = f"ENVAUDIT_RUN_{os.urandom(6).hex().upper()}"
        self.variables = {**(variables or os.environ), self._mark: "1"}
        self._earlier = set(psutil.Process().children())
        # A process may drop the mark. Linux can make envaudit the parent of such an orphan.
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    def __enter__(self) -> "Descendants":
        return self

    def __exit__(self, *error: object) -> None:
        self.end()

    def end(self) -> None:
        """Kill them outright, since a handler of SIGTERM may save a checkpoint."""
        is_first_round = True
        while found := self._running():  # one may have started another meanwhile
            for process in found:
                with suppress(psutil.Error):
                    if not (is_first_round and _is_a_cleaner(process)):
                        process.kill()
            _, alive = psutil.wait_procs(found, timeout=_CLEANING_SECONDS)
            if not is_first_round and len(alive) == len(found):
                return  # they are another user's, or stuck in a driver
            is_first_round = False

    def _running(self) -> set[psutil.Process]:
        roots = set(psutil.Process().children()) - self._earlier
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if self._mark in process.environ():
                    roots.add(process)
        found = set(roots)
        for root in roots:
            with suppress(psutil.Error):
                found.update(root.children(recursive=True))
        return found


def _is_a_cleaner(process: psutil.Process) -> bool:
    command = " ".join(process.cmdline())
    return any(name in command for name in _CLEANERS)
