import os
from argparse import REMAINDER, ArgumentParser, Namespace
from pathlib import Path

from msgspec.structs import replace

from ..capture import DEFAULT_TIMEOUT
from ..capture.recording import DEFAULT_STEPS, Run, record
from ..diagnose.recording import recording_faults
from ..errors import InputError
from ..findings import listing
from ..fingerprint import Library, encode
from ..fingerprint.recording import Recording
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
        "--steps", type=int, default=DEFAULT_STEPS, metavar="N", help="how many to record (default: %(default)s)"
    )
    parser.add_argument(
        "--watch", action="store_true", help="then let the script run on, until its first non-finite value"
    )
    parser.add_argument("-m", dest="module", nargs=REMAINDER, help="run a module, as python -m does")
    parser.add_argument("script", nargs=REMAINDER, metavar="SCRIPT [ARGS...]")
    parser.set_defaults(via=None, probe=[], timeout=DEFAULT_TIMEOUT)


def run(arguments: Namespace) -> int:
    command = _command(arguments)
    if not command or (command[0] != "-m" and not os.path.isfile(command[0])):
        raise InputError(f"{command[0]}: no such script" if command else "name a script, or a module after -m")
    if arguments.steps < 1:
        raise InputError("--steps must be at least 1")
    _require_writable(arguments.output or "recording.json")
    fingerprint = measure(arguments)
    python = chosen_python(arguments)
    done = record(python, command, arguments.steps, arguments.watch, destination=arguments.output or "")
    _tell_of_the_files(done)
    imports = {*done.imports, *fingerprint.libraries.get("user", Library()).imports}
    libraries = fingerprint.libraries | {"user": Library(imports=tuple(sorted(imports)))}
    fingerprint = replace(fingerprint, recording=done.recording, libraries=libraries)
    if arguments.output and not done.used_destination:
        path = arguments.output
        write(encode(fingerprint), path)
    else:
        path = write_new_file("recording", encode(fingerprint))
    for fault in recording_faults(fingerprint):
        say(fault.message)
    say(f"{_ending(done.recording)}; saved {len(done.recording.events)} events as {path}")
    if done.used_destination:
        raise InputError(f"{arguments.output} is a file of the script's; writing there would lose it")
    return 128 - done.status if done.status < 0 else done.status


def _require_writable(path: str) -> None:
    """This should be known now, and not after hours of watching."""
    is_stream = os.path.exists(path) and not os.path.isfile(path)
    if is_stream or descriptor_named_by(path) is not None:
        return
    if not os.access(os.path.dirname(path) or ".", os.W_OK):
        raise InputError(f"cannot write {path}: its folder is missing or read-only")


def _tell_of_the_files(done: Run) -> None:
    if done.put_back:
        names = [path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path for path in done.put_back]
        say(f"the run was cut short, so what it changed is put back as it was: {listing(list(map(str, names)))}")
    for failure in done.not_put_back:
        say(failure)


def _ending(recording: Recording) -> str:
    steps = "1 step" if recording.steps == 1 else f"{recording.steps} steps"
    if recording.ending.startswith("stopped"):
        return f"envaudit stopped the script after {steps}"
    return f"the script {recording.ending} after {steps}"


def _command(arguments: Namespace) -> list[str]:
    words: list[str] = arguments.script
    if arguments.module:
        return ["-m", *arguments.module, *words]
    return words[1:] if words[:1] == ["--"] else words
