"""Starts the command in the background, and finds what it leaves running. Linux only."""

import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from .command import COMMAND


def processes_marked(mark):
    found = []
    for environ in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            found += [environ] if mark.encode() in environ.read_bytes() else []
    return found


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def started(*arguments, **variables):
    """The process, and a function that lists it and all that it has started."""
    process = subprocess.Popen(
        [COMMAND, *arguments],
        env=os.environ | {"MARK": os.getcwd(), **variables},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: [
            signal.signal(number, signal.SIG_DFL) for number in (signal.SIGINT, signal.SIGHUP)
        ],
    )
    return process, lambda: processes_marked(f"MARK={os.getcwd()}\0")
