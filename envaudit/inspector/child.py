"""An inspector process as its parent sees it. Threads drain its pipes, as Windows has no select."""

from __future__ import annotations

import os
import signal
import sys
import time
from contextlib import suppress
from importlib import import_module
from threading import Event, Thread
from typing import TYPE_CHECKING, Callable, Mapping, Sequence

from .wire import BOOTSTRAP, write_all

if TYPE_CHECKING:
    from queue import SimpleQueue

    Inbox = SimpleQueue[tuple["Child", list[bytes] | None]]

_PR_SET_PDEATHSIG = 1
_FIRST_CRASH = 0xC0000000  # on Windows, and any higher exit status
_WINDOWS_CRASHES = {
    0xC0000005: "an access violation",
    0xC000001D: "an illegal instruction",
    0xC0000094: "a division by zero",
    0xC00000FD: "a stack overflow",
    0xC0000135: "a missing DLL",
    0xC0000139: "a DLL of the wrong version",
    0xC0000374: "a corrupt heap",
    0xC0000409: "an abort",
}
# Waking up for every event would cost more than most probes do. A short job gets shorter pauses.
_LONGEST_PAUSE = 0.02


class Child:
    """Puts `(self, lines)` on the inbox as output arrives, and `(self, None)` when it ends."""

    def __init__(self, inbox: Inbox, output: int, errors: int) -> None:
        self._stderr = b""
        self._stderr_has_ended = Event()
        Thread(target=self._keep_stderr, args=(errors,), daemon=True).start()
        Thread(target=self._forward, args=(output, inbox), daemon=True).start()

    def stop(self) -> int:
        """Kill the process if it still runs, and return its exit status, negative for a signal."""
        raise NotImplementedError

    def last_words(self) -> str:
        """Return the last line that it wrote to stderr."""
        self._stderr_has_ended.wait(1)
        return self._stderr.decode(errors="replace").strip().rpartition("\n")[2].strip()

    def _forward(self, output: int, inbox: Inbox) -> None:
        rest, start = b"", time.monotonic()
        for chunk in iter(lambda: os.read(output, 1 << 20), b""):
            *lines, rest = (rest + chunk).split(b"\n")
            inbox.put((self, lines))
            time.sleep(min(_LONGEST_PAUSE, (time.monotonic() - start) / 100))
        os.close(output)
        inbox.put((self, None))
        self._after_draining()

    def _keep_stderr(self, errors: int) -> None:
        for chunk in iter(lambda: os.read(errors, 1 << 16), b""):
            self._stderr = (self._stderr + chunk)[-4096:]
        os.close(errors)
        self._stderr_has_ended.set()
        self._after_draining()

    def _after_draining(self) -> None:
        """Called by each of the two threads as the last thing that it does."""


class Spawned(Child):
    def __init__(
        self, inbox: Inbox, command: Sequence[str], variables: Mapping[str, str] | None = None
    ):
        from subprocess import PIPE, Popen

        self._process = Popen(
            command, stdin=PIPE, stdout=PIPE, stderr=PIPE, bufsize=0, env=variables
        )
        stdin, output, errors = self._process.stdin, self._process.stdout, self._process.stderr
        assert stdin and output and errors
        with output, errors:
            super().__init__(inbox, os.dup(output.fileno()), os.dup(errors.fileno()))
        self._stdin = stdin
        self._writer: Thread | None = None

    @staticmethod
    def python(executable: str) -> list[str]:
        return [executable, "-c", BOOTSTRAP]

    def send(self, payload: bytes) -> None:
        # The payload is larger than a pipe's buffer, and a target may hang before it reads.
        self._writer = Thread(target=self._feed, args=(payload,), daemon=True)
        self._writer.start()

    def _feed(self, payload: bytes) -> None:
        with suppress(OSError):  # it died early, which its output will tell
            write_all(self._stdin.fileno(), payload)

    def stop(self) -> int:
        self._process.kill()
        status = self._process.wait()
        if self._writer:
            self._writer.join(1)
        self._stdin.close()
        return status


class Forked(Child):
    """Shares its parent's imports. Only for Linux, and before any parallel or accelerator work."""

    def __init__(self, inbox: Inbox, work: Callable[[], None]) -> None:
        import_module("ctypes")  # once, and not in every fork
        (output, stdout), (errors, stderr) = os.pipe(), os.pipe()
        self._pid = os.fork()
        if self._pid == 0:
            try:
                die_with_parent()
                os.dup2(stdout, 1)
                os.dup2(stderr, 2)
                work()
            except BaseException as error:
                print(repr(error), file=sys.stderr, flush=True)
            finally:
                os._exit(1)
        os.close(stdout)
        os.close(stderr)
        super().__init__(inbox, output, errors)

    def stop(self) -> int:
        os.kill(self._pid, signal.SIGKILL)
        status = os.waitpid(self._pid, 0)[1]
        return -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)

    def _after_draining(self) -> None:
        # On older Pythons a thread takes the dynamic loader's lock as it ends. A fork made at that
        # moment would hang at its first import of a compiled module, so these threads never end.
        Event().wait()


def die_with_parent() -> None:
    """Have this process killed when its parent is, even outright. Only Linux offers this."""
    if sys.platform == "linux":
        import_module("ctypes").CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def describe_exit(status: int) -> str:
    """Return how a process ended, given an exit status that is negative for a signal."""
    if status >= _FIRST_CRASH:
        return f"crashed with {_WINDOWS_CRASHES.get(status, 'an exception')} (0x{status:X})"
    with suppress(ValueError):
        return "killed by " + signal.Signals(-status).name
    return f"exited with status {status}"
