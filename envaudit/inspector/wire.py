"""What passes between a parent and an inspector process.

In, on stdin: the loader's source, then one JSON line with all sources and what to run. stdin then
stays open, and the child exits when it closes. Out, on a private copy of stdout, a marked line for
each event:

    STARTED [path, header, seconds]   a step begins, and may take this long
    DATA    [path, value]             store the value at this path of the fingerprint
    DONE                              the process has nothing more to do
"""

from __future__ import annotations

import json
import os

BOOTSTRAP = "import os;stream=os.fdopen(os.dup(0),'rb');exec(eval(stream.readline()))"
STARTED, DATA, DONE = b"@envaudit:S", b"@envaudit:D", b"@envaudit:E"
# Seconds between blank lines, by which a host tells a slow probe from a lost machine.
HEARTBEAT = 2.0
MARK_LENGTH = len(DATA)
_ENCODER = json.JSONEncoder(separators=(",", ":"), check_circular=False)


def payload(sources: dict[str, str], entry: str, *arguments: object) -> bytes:
    """Return what an inspector reads to call `main(sources, *arguments)` in the module `entry`."""
    message = json.dumps({"sources": sources, "entry": entry, "arguments": arguments})
    return f"{sources['_envaudit/inspector/loader.py']!a}\n{message}\n".encode()


def write_all(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]


class Channel:
    """Takes stdout for events. Whatever a library prints then goes to stderr, and corrupts none."""

    def __init__(self) -> None:
        self.descriptor = os.dup(1)
        os.dup2(2, 1)
        self.relay([b""])  # ends any line that start-up code left open

    def send(self, mark: bytes, *content: object) -> None:
        self.relay([mark + _ENCODER.encode(content).encode()])

    def relay(self, lines: list[bytes]) -> None:
        write_all(self.descriptor, b"".join(line + b"\n" for line in lines))
