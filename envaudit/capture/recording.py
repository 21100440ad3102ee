"""Runs a script under the recorder. The script keeps the standard streams, so events use files."""

import os
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ..common.privacy import anonymous
from ..errors import CaptureError, InputError
from ..fingerprint.recording import Recording
from ..inspector.child import describe_exit
from ..inspector.recording.journal import EVENTS, GAVE_UP, OMISSIONS, TRACE, Options
from ..inspector.tracing.log import Assembly
from ..inspector.wire import payload
from ..signals import STOP_SIGNALS
from .originals import Originals
from .processes import Descendants
from .sources import FOLDER, PACKAGE, inspector_sources

_ERRORS, _MOST_LAST_BYTES = "stderr", 300
_BOOTSTRAP = "import sys\nwith open(sys.argv[1]) as stream: exec(eval(stream.readline()))"


class Run(NamedTuple):
    recording: Recording
    status: int
    put_back: Sequence[Path] = ()  # the files that the run changed, and that are as before again
    not_put_back: Sequence[str] = ()  # for each of the others, why not and where its copy is
    used_destination: bool = False
    last_words: str = ""  # of an experiment, on stderr


def record(
    python: str,
    command: Sequence[str],
    steps: int | None = None,
    watch: bool = False,
    *,
    shows_values: bool = False,
    events: int = 0,
    until: Sequence[Any] = (),
    variables: Mapping[str, str] | None = None,
    is_experiment: bool = False,
    destination: str = "",
) -> Run:
    """Run a script or `-m` and a module, with its arguments, and return what was recorded.

    A run that is cut short leaves no process, and the files that were there as they were. So does
    an experiment, which also leaves no new file, and runs without the standard streams.
    `destination` is the file that the caller means to replace with the recording.
    """
    try:
        with tempfile.TemporaryDirectory(prefix="envaudit-", ignore_cleanup_errors=True) as folder:
            originals, descendants = Originals(), Descendants(variables)
            destination = os.path.realpath(destination) if os.path.isfile(destination) else ""
            options = Options(
                folder,
                steps,
                watch,
                shows_values,
                events,
                until,
                str(originals.folder),
                destination,
                is_experiment,
            )
            is_cut_short = True
            try:
                process = _start(python, command, options, descendants.variables)
                if is_experiment:
                    status, was_told_to_stop = process.wait(), False
                else:
                    status, was_told_to_stop = _wait(process)
                recording = _assembled(Path(folder), command, status)
                last_words = _last_line(Path(folder, _ERRORS))
                is_cut_short = was_told_to_stop or recording.was_cut_short
            finally:
                used_destination = originals.holds(destination)
                _clean_up(descendants, originals, is_cut_short, is_experiment)
    except OSError as error:
        raise InputError(f"cannot record: {error.strerror}; check --python and TMPDIR") from error
    put_back, not_put_back = originals.restored, originals.failures
    return Run(recording, status, put_back, not_put_back, used_destination, last_words)


def _start(
    python: str, command: Sequence[str], options: Options, variables: Mapping[str, str]
) -> "subprocess.Popen[bytes]":
    start = Path(options.folder, "payload")
    sources = {**inspector_sources(without={"probes"}), PACKAGE: FOLDER}
    start.write_bytes(payload(sources, "recording.main", options))
    words = [python, "-c", _BOOTSTRAP, str(start), *command]
    if not options.is_experiment:
        return subprocess.Popen(words, env=variables)
    nothing = subprocess.DEVNULL
    with open(Path(options.folder, _ERRORS), "wb") as errors:
        return subprocess.Popen(words, env=variables, stdin=nothing, stdout=nothing, stderr=errors)


def _last_line(path: Path) -> str:
    if not path.exists():
        return ""
    with open(path, "rb") as file:
        file.seek(max(0, path.stat().st_size - _MOST_LAST_BYTES))
        return file.read().decode(errors="replace").strip().rpartition("\n")[2]


def _clean_up(
    descendants: Descendants, originals: Originals, is_cut_short: bool, is_experiment: bool
) -> None:
    """No second Ctrl-C interrupts this, since it would leave a file half put back."""
    postponed: list[int] = []
    handlers = {}
    if threading.current_thread() is threading.main_thread():  # no other hears signals
        for number in STOP_SIGNALS:
            handlers[number] = signal.signal(number, lambda number, _: postponed.append(number))
    try:
        if is_cut_short or is_experiment:
            descendants.end()
            originals.put_back()
        if is_experiment:
            originals.remove_new_files()
        originals.discard()
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    for received in postponed:
        signal.raise_signal(received)


def _wait(process: "subprocess.Popen[bytes]") -> tuple[int, bool]:
    """Return the script's exit status, and whether envaudit passed on a request to stop.

    Passing it on, in place of stopping too, lets what was recorded be saved.
    """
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


def _assembled(folder: Path, command: Sequence[str], status: int) -> Recording:
    """Return the recording that the run's processes have left in a folder."""
    is_module = command[0] == "-m"
    script, *arguments = command[1:] if is_module else command
    fields: dict[str, Any] = {
        "script": anonymous(script if is_module else _path_in_the_project(script)),
        "is_module": is_module,
        "had_arguments": bool(arguments),
        "ending": "failed",  # unless it lived to say otherwise
        "detail": describe_exit(status),
        "omissions": sorted({tuple(omission) for _, omission in _lines(folder / OMISSIONS)}),
    }
    assembly = Assembly(row for file in sorted(folder.glob(f"{TRACE}*")) for row in _lines(file))
    events: list[dict[str, Any]] = []
    imports: set[str] = set()
    for file in sorted(folder.glob(f"{EVENTS}*")):
        for tag, content in _lines(file):
            if tag == "event":
                events.append({**content, "after": assembly.passes_before(content["time"])})
            elif tag == "imports":
                imports.update(content)
            elif tag == "failure":
                raise _gave_up(content)
            elif tag != "end":
                fields[tag] = content
            elif fields["ending"] != "stopped":  # a rank that was stopped ends its launcher too
                fields.update(content)
    fields.update(imports=sorted(imports), trace=assembly.trace())
    if assembly.is_cut:
        fields["omissions"].append(
            ("the end of the run, as the file is full; record it in parts", False)
        )
    if status == GAVE_UP and not shutil.disk_usage(folder).free:
        raise _gave_up("the disk is full")
    return msgspec.convert({**fields, "events": events}, Recording)


def _gave_up(reason: str) -> CaptureError:
    message = f"stopped the script before it changed a file: {reason}"
    return CaptureError(f"{message}; set TMPDIR to a folder with room for the copy")


def _path_in_the_project(file: str) -> str:
    """Return a file's path from the working directory, or its name if that would tell too much."""
    path, project = Path(os.path.abspath(file)), Path.cwd()
    if path.is_relative_to(project) and not Path.home().is_relative_to(project):
        return path.relative_to(project).as_posix()
    return path.name


def _lines(path: Path) -> Iterator[Any]:
    """Yield the tag and content of each whole line. A killed process may leave half of one."""
    if path.exists():
        yield from map(msgspec.json.decode, path.read_bytes().split(b"\n")[:-1])
