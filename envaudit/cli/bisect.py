import glob
import os
import shlex
from argparse import ArgumentParser, Namespace

from ..capture import snapshot
from ..capture.target import split_words
from ..common.privacy import NAME
from ..errors import InputError
from ..experiments.bisection import Bisection, Experiment
from ..fingerprint import Recording, load
from .consent import add_yes_option, require_consent, tell_progress
from .indexes import add_index_options, index_options
from .output import add_report_options, deliver
from .streams import say
from .target import chosen_python

EXAMPLES = """examples:
  envaudit bisect good.json bad.json
  envaudit bisect good.json bad.json --only 'imageio.imread.16bit*'
  envaudit bisect good.json bad.json -- python -m pytest tests/test_data.py"""


def configure(parser: ArgumentParser) -> None:
    parser.usage = "envaudit bisect [options] GOOD BAD [-- COMMAND...]"
    parser.add_argument(
        "good", metavar="GOOD", help="a fingerprint or a recording of the environment that works"
    )
    parser.add_argument("bad", metavar="BAD", help="one of the environment that does not")
    parser.add_argument(
        "--python", metavar="PATH", help="the bad environment (default: the active one)"
    )
    parser.add_argument(
        "--only",
        action="append",
        default=[],
        metavar="GLOB",
        help="test with the drifting probes that have such an id or name",
    )
    parser.add_argument(
        "--script",
        metavar="'SCRIPT ARGS'",
        help="what the recordings ran, if it took arguments or has moved",
    )
    add_yes_option(parser)
    add_index_options(parser)
    add_report_options(parser)
    parser.set_defaults(via=None)


def run(arguments: Namespace) -> int:
    good, bad, python = load(arguments.good), load(arguments.bad), chosen_python(arguments)
    bisection = Bisection(good, bad, python, snapshot(python, facts_only=True))
    bisection.require_bad_side()
    experiments = _experiments(bisection, arguments)
    if not experiments:
        raise InputError(
            "found no drift to bisect; to test something else, give a command after --"
        )
    subjects = ", ".join(experiment.subject for experiment in experiments)
    say(f"testing {subjects} in {bisection.python}, which is not modified")
    say("a temporary folder may get wheels of these, at any version between, and what they need:")
    for name, candidate in bisection.candidates.items():
        say(f"  {name} {candidate.good or 'absent'} → {candidate.bad or 'absent'}")
    require_consent(arguments)
    return deliver(bisection.run(experiments, index_options(arguments), tell_progress), arguments)


def _experiments(bisection: Bisection, arguments: Namespace) -> list[Experiment]:
    """Return experiments with the command, or else the recorded script, or else the probes."""
    if arguments.command:
        return bisection.with_command(arguments.command)
    recording = bisection.good.recording and bisection.bad.recording
    if recording and not arguments.only:
        script = split_words(arguments.script or "", "--script") or _recorded_command(recording)
        if not script:
            why = f"{recording.name} took arguments or is not here"
            say(f"{why}, so the probes stand in for it; --script names it")
        elif experiments := bisection.with_recording(script):
            say(f"each trial runs {shlex.join(script)}, and then puts back the files it changed")
            return experiments
    return bisection.with_probes(arguments.only)


def _recorded_command(recording: Recording) -> list[str]:
    """Return the words that run a recorded script again, or none if they cannot be known."""
    if recording.had_arguments:
        return []
    if recording.is_module:
        return [] if NAME in recording.script else ["-m", recording.script]
    # The recorded path has no user's name, where the true one may.
    files = glob.glob(glob.escape(recording.script).replace(NAME, "*"))
    return files if len(files) == 1 and os.path.isfile(files[0]) else []
