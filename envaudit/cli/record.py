import os
from argparse import REMAINDER, ArgumentParser, Namespace
from pathlib import Path

from msgspec.structs import replace

from ..capture import DEFAULT_TIMEOUT
from ..capture.recording import DEFAULT_STEPS, Run, record
from ..diagnose.recording import recording_faults
from ..errors import InputError
from ..findings import listing
from ..fingerprint import Recording, encode
from ..fingerprint.text import descriptor_named_by, write_new_file
from .streams import say, write
from .target import add_python_option, chosen_python, measure

EXAMPLES = """examples:
  envaudit record -o laptop.json train.py --epochs 9
  envaudit record -o server.json -m mypkg.train
  envaudit record --watch -o nan.json train.py      (until the first NaN)"""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help="default: a new file")
    add_python_option(parser)
    parser.add_argument(
        "--steps",
        type=int,
        default=DEFAULT_STEPS,
        metavar="N",
        help="how many to record (default: %(default)s)",
    )
    parser.add_argument(
        "--watch",
        action="store_true",
        help="then let the script run on, until its first non-finite value",
    )
    parser.add_argument(
        "-m", dest="module", nargs=REMAINDER, help="run a module, as python -m does"
    )
    parser.add_argument("script", nargs=REMAINDER, metavar="SCRIPT [ARGS...]")
    parser.set_defaults(via=None, probe=[], timeout=DEFAULT_TIMEOUT)


def run(arguments: Namespace) -> int:
    command = _command(arguments)
    if not command:
        raise InputError("name a script, or a module after -m")
    if command[0] != "-m" and not os.path.isfile(command[0]):
        raise InputError(f"{command[0]}: no such script")
    if arguments.steps < 1:
        raise InputError("--steps must be at least 1")
    _require_writable(arguments.output or "recording.json")
    fingerprint = measure(arguments)
    python = chosen_python(arguments)
    destination = arguments.output or ""
    done = record(python, command, arguments.steps, arguments.watch, destination=destination)
    _tell_of_the_files(done)
    fingerprint = replace(fingerprint, recording=done.recording)
    if arguments.output and not done.used_destination:
        path = arguments.output
        write(encode(fingerprint), path)
    else:
        path = write_new_file("recording", encode(fingerprint))
    for fault in recording_faults(fingerprint):
        say(fault.message)
    say(f"{_ending(done.recording)}; saved {len(done.recording.events)} events as {path}")
    if done.used_destination:
        raise InputError(f"{destination} is a file of the script's; writing there would lose it")
    return 128 - done.status if done.status < 0 else done.status


def _require_writable(path: str) -> None:
    """Raise now if the file cannot be written, and not after hours of watching."""
    is_stream = os.path.exists(path) and not os.path.isfile(path)
    if is_stream or descriptor_named_by(path) is not None:
        return
    if not os.access(os.path.dirname(path) or ".", os.W_OK):
        raise InputError(f"cannot write {path}: its folder is missing or read-only")


def _tell_of_the_files(done: Run) -> None:
    names = []
    for path in done.put_back:
        names.append(str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path))
    if names:
        say(f"the run was cut short, so what it changed is put back as it was: {listing(names)}")
    for failure in done.not_put_back:
        say(failure)


def _ending(recording: Recording) -> str:
    steps = "1 step" if recording.steps == 1 else f"{recording.steps} steps"
    if recording.ending == "stopped":
        return f"envaudit stopped the script after {steps}"
    return f"the script {recording.detail or recording.ending} after {steps}"


def _command(arguments: Namespace) -> list[str]:
    words: list[str] = arguments.script
    if arguments.module:
        return ["-m", *arguments.module, *words]
    return words[1:] if words[:1] == ["--"] else words
