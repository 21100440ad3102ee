import os
from argparse import REMAINDER, ArgumentParser, Namespace

from msgspec.structs import replace

from ..capture import DEFAULT_TIMEOUT
from ..capture.recording import DEFAULT_STEPS, record
from ..diagnose.recording import recording_faults
from ..errors import InputError
from ..fingerprint import Library, save
from .output import refuse_to_overwrite, unused_name
from .streams import say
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
    path = arguments.output or unused_name("recording")
    if not command or (command[0] != "-m" and not os.path.isfile(command[0])):
        raise InputError(f"{command[0]}: no such script" if command else "name a script, or a module after -m")
    if arguments.steps < 1:
        raise InputError("--steps must be at least 1")
    if not os.access(os.path.dirname(path) or ".", os.W_OK):  # known now, and not after hours of watching
        raise InputError(f"cannot write {path}: its folder is missing or read-only")
    refuse_to_overwrite(path, command)
    fingerprint = measure(arguments)
    recording, imports, status = record(chosen_python(arguments), command, arguments.steps, arguments.watch)
    used = Library(imports=tuple(sorted({*imports, *fingerprint.libraries.get("user", Library()).imports})))
    fingerprint = replace(fingerprint, recording=recording, libraries=fingerprint.libraries | {"user": used})
    save(fingerprint, path)
    for fault in recording_faults(fingerprint):
        say(fault.message)
    ending = (
        "envaudit stopped the script" if recording.ending.startswith("stopped") else f"the script {recording.ending}"
    )
    say(
        f"{ending} after {recording.steps} step{'s' * (recording.steps != 1)}; "
        f"saved {len(recording.events)} events as {path}"
    )
    return 128 - status if status < 0 else status


def _command(arguments: Namespace) -> list[str]:
    words: list[str] = arguments.script
    if arguments.module:
        return ["-m", *arguments.module, *words]
    return words[1:] if words[:1] == ["--"] else words
