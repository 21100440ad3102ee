import os
from argparse import REMAINDER, ArgumentParser, Namespace
from pathlib import Path

from msgspec.structs import replace

from ..capture import DEFAULT_TIMEOUT
from ..capture.recording import Run, record
from ..capture.workloads import workload
from ..diagnose.recording import recording_faults
from ..errors import InputError
from ..findings import listing
from ..fingerprint import Recording, encode
from ..fingerprint.text import descriptor_named_by, write_new_file
from .streams import say, write
from .target import add_python_option, add_steps_option, chosen_python, measure

EXAMPLES = """examples:
  envaudit record -o laptop.json train.py --epochs 9
  envaudit record -o server.json -m mypkg.train
  envaudit record --twice -o tests.json -m pytest
  envaudit record --values -o notebook.json analysis.ipynb
  envaudit record --watch -o nan.json train.py      (until the first NaN)"""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help="default: a new file")
    add_python_option(parser)
    add_steps_option(parser)
    parser.add_argument(
        "--watch",
        action="store_true",
        help="then let the script run on, until its first non-finite value",
    )
    parser.add_argument(
        "--twice", action="store_true", help="run it again, to learn what varies by itself"
    )
    parser.add_argument(
        "--values", action="store_true", help="keep short previews, for a file that stays private"
    )
    parser.add_argument(
        "--deep", action="store_true", help="add the slow probes, and verify installed files"
    )
    parser.add_argument(
        "-m", dest="module", nargs=REMAINDER, help="run a module, as python -m does"
    )
    parser.add_argument("script", nargs=REMAINDER, metavar="SCRIPT|NOTEBOOK [ARGS...]")
    parser.set_defaults(via=None, probe=[], timeout=DEFAULT_TIMEOUT)


def run(arguments: Namespace) -> int:
    python = chosen_python(arguments)
    command = _workload(arguments)
    if arguments.steps is not None and arguments.steps < 0:
        raise InputError("--steps must be 0 or more")
    _require_writable(arguments.output or "recording.json")
    fingerprint = measure(arguments, deep=arguments.deep)
    destination = arguments.output or ""
    done = record(
        python,
        command,
        arguments.steps,
        arguments.watch,
        shows_values=arguments.values,
        destination=destination,
    )
    _tell_of_the_files(done)
    recording = done.recording
    if arguments.twice and recording.ending != "interrupted":
        recording = _with_a_second_run(recording, python, command, arguments.steps)
    fingerprint = replace(fingerprint, recording=recording)
    if arguments.output and not done.used_destination:
        path = arguments.output
        write(encode(fingerprint), path)
    else:
        path = write_new_file("recording", encode(fingerprint))
    for fault in recording_faults(fingerprint):
        say(fault.message)
    passes = sum(each.count for each in recording.trace.passes) if recording.trace else 0
    say(f"{_ending(recording)}; saved {passes + len(recording.events)} results as {path}")
    if done.used_destination:
        raise InputError(f"{destination} is a file of the script's; writing there would lose it")
    return 128 - done.status if done.status < 0 else done.status


def _with_a_second_run(
    recording: Recording, python: str, command: list[str], steps: int | None
) -> Recording:
    from ..compare.tracing.repeats import with_what_varies

    say("running it again, without its output; the files that it changes will be put back")
    again = record(python, command, steps, is_experiment=True)
    for failure in again.not_put_back:
        say(failure)
    if again.recording.ending == "failed" != recording.ending:
        say(f"the second run {again.recording.detail or 'failed'}, so it shows less of what varies")
    assert recording.trace and again.recording.trace
    return replace(recording, trace=with_what_varies(recording.trace, again.recording.trace))


def _require_writable(path: str) -> None:
    """Raise now if the file cannot be written, and not after hours of watching."""
    is_stream = os.path.exists(path) and not os.path.isfile(path)
    if is_stream or descriptor_named_by(path) is not None:
        return
    if not os.access(os.path.dirname(path) or ".", os.W_OK):
        raise InputError(
            f"cannot write {path}: its folder is missing or read-only; choose another with -o"
        )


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
    after = f" after {steps}" if recording.steps else ""
    return f"the script {recording.detail or recording.ending}{after}"


def _workload(arguments: Namespace) -> list[str]:
    words: list[str] = arguments.script
    if arguments.module:
        return ["-m", *arguments.module, *words]
    return workload(words[1:] if words[:1] == ["--"] else words)
