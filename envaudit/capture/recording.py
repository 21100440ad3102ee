"""Runs a script under the recorder. The script keeps the standard streams, so events come back through files."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ..errors import CaptureError, InputError
from ..fingerprint.recording import Recording
from ..inspector.child import describe_exit
from ..inspector.privacy import anonymous
from ..inspector.recording.journal import GAVE_UP, Options
from ..inspector.wire import payload
from .originals import Originals
from .processes import Descendants
from .sources import inspector_sources

DEFAULT_STEPS = 3
_MAKE_ROOM = "set TMPDIR to a folder with room for the copy"
_BOOTSTRAP = "import sys\nwith open(sys.argv[1]) as stream: exec(eval(stream.readline()))"


class Run(NamedTuple):
    recording: Recording
    imports: tuple[str, ...]
    status: int
    put_back: Sequence[Path] = ()  # the files that the run changed, and that are as before again
    not_put_back: Sequence[str] = ()  # for each of the others, why not and where its copy is
    used_destination: bool = False


def record(
    python: str,
    command: Sequence[str],
    steps: int = DEFAULT_STEPS,
    watch: bool = False,
    *,
    events: int = 0,
    variables: Mapping[str, str] | None = None,
    is_experiment: bool = False,
    destination: str = "",
) -> Run:
    """Run a script or `-m` and a module, with its arguments, and return what was recorded.

    A run that is cut short leaves no process, and the files that were there as they were. So does
    an experiment, which also runs without the standard streams. `destination` is the file that the
    caller means to replace with the recording.
    """
    try:
        with tempfile.TemporaryDirectory(prefix="envaudit-", ignore_cleanup_errors=True) as folder:
            originals, descendants = Originals(), Descendants(variables)
            destination = os.path.realpath(destination) if os.path.isfile(destination) else ""
            options = Options(folder, steps, watch, events, str(originals.folder), destination)
            is_cut_short = True
            try:
                status, was_told_to_stop = _run(python, command, options, descendants.variables, is_experiment)
                run = _assembled(Path(folder), command, status)
                is_cut_short = was_told_to_stop or run.recording.was_cut_short
            finally:
                used_destination = originals.holds(destination)
                _clean_up(descendants, originals, undo=is_cut_short or is_experiment)
    except OSError as error:
        raise InputError(f"cannot record: {error.strerror}") from error
    return run._replace(put_back=originals.restored, not_put_back=originals.failures, used_destination=used_destination)


def _run(
    python: str, command: Sequence[str], options: Options, variables: Mapping[str, str], is_experiment: bool
) -> tuple[int, bool]:
    """Return the script's exit status, and whether envaudit passed on a request to stop."""
    start = Path(options.folder, "payload")
    start.write_bytes(payload(inspector_sources(without={"probes"}), "recording.main", options))
    stream = subprocess.DEVNULL if is_experiment else None
    process = subprocess.Popen(
        [python, "-c", _BOOTSTRAP, start, *command], env=variables, stdin=stream, stdout=stream, stderr=stream
    )
    if is_experiment:
        return process.wait(), False
    return _wait(process)


def _clean_up(descendants: Descendants, originals: Originals, undo: bool) -> None:
    """No second Ctrl-C interrupts this, since it would leave a file half put back."""
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    postponed: list[int] = []
    handlers = {number: signal.signal(number, lambda number, _: postponed.append(number)) for number in numbers}
    try:
        if undo:
            descendants.end()
            originals.put_back()
        originals.discard()
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    for number in postponed:
        signal.raise_signal(number)


def _wait(process: "subprocess.Popen[bytes]") -> tuple[int, bool]:
    """Being told to stop is passed on to the script, so that what it recorded is still saved."""
    was_told_to_stop = False

    def terminate(number: int, frame: object) -> None:
        nonlocal was_told_to_stop
        was_told_to_stop = True
        process.terminate()

    signal.signal(signal.SIGTERM, terminate)
    try:
        status = process.wait()
        return status, was_told_to_stop
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, lambda *_: process.kill())
        try:
            return process.wait(1), True  # a terminal has interrupted the script too
        except subprocess.TimeoutExpired:
            process.send_signal(signal.SIGINT if os.name == "posix" else signal.SIGTERM)
            return process.wait(), True


def _assembled(folder: Path, command: Sequence[str], status: int) -> Run:
    is_module = command[0] == "-m"
    fields: dict[str, Any] = {
        "script": anonymous(_script_name(command)),
        "had_arguments": len(command) > 1 + is_module,
        "ending": describe_exit(status),
    }
    events: list[dict[str, Any]] = []
    imports: list[str] = []
    for tag, content in _lines(folder / "events"):
        if tag == "event":
            events.append(content)
        elif tag == "loader":  # what its workers read comes before its batches
            events += [event for file in sorted(folder.glob(f"events{content}.*")) for _, event in _lines(file)]
        elif tag == "end":
            fields["ending"], fields["steps"] = content
        elif tag == "imports":
            imports = content
        elif tag == "failure":
            raise CaptureError(f"stopped the script before it changed a file: {content}; {_MAKE_ROOM}")
        else:
            fields[tag] = content
    if status == GAVE_UP and not shutil.disk_usage(folder).free:
        raise CaptureError(f"stopped the script before it changed a file: the disk is full; {_MAKE_ROOM}")
    return Run(msgspec.convert({**fields, "events": events}, Recording), tuple(imports), status)


def _script_name(command: Sequence[str]) -> str:
    if command[0] == "-m":
        return f"-m {command[1]}"
    script = Path(os.path.abspath(command[0]))
    is_in_project = script.is_relative_to(Path.cwd()) and not Path.home().is_relative_to(Path.cwd())
    return script.relative_to(Path.cwd()).as_posix() if is_in_project else script.name


def _lines(path: Path) -> Iterator[Any]:
    """A process that was killed may have left half a line."""
    return map(json.loads, path.read_bytes().split(b"\n")[:-1] if path.exists() else ())
