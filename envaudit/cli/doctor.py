from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..errors import InputError
from .output import add_report_options, deliver
from .target import add_target_options, measure

EXAMPLES = """examples:
  envaudit doctor
  envaudit doctor --python ~/envs/train
  envaudit doctor server.json"""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", nargs="?", metavar="FILE", help="a fingerprint to judge, in place of a live environment"
    )
    add_target_options(parser)
    add_report_options(parser)


def run(arguments: Namespace) -> int:
    if arguments.file and (arguments.python or arguments.via or arguments.probe):
        raise InputError("give either a file or a live target, not both")
    live = None if arguments.file else measure(arguments, deep=True)
    from ..diagnose import doctor
    from ..fingerprint import load

    report = doctor(live) if live else doctor(load(arguments.file), Path(arguments.file).stem)
    return deliver(report, arguments, [arguments.file or ""])
