from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..diagnose import doctor
from ..fingerprint import load
from .output import add_report_options, deliver
from .target import add_target_options, measure, refuse_a_live_target

EXAMPLES = """examples:
  envaudit doctor
  envaudit doctor --python ~/envs/train
  envaudit doctor server.json"""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file",
        nargs="?",
        metavar="FILE",
        help="a fingerprint to judge, in place of a live environment",
    )
    add_target_options(parser)
    add_report_options(parser)


def run(arguments: Namespace) -> int:
    if arguments.file:
        refuse_a_live_target(arguments)
        return deliver(doctor(load(arguments.file), Path(arguments.file).stem), arguments)
    return deliver(doctor(measure(arguments, deep=True)), arguments)
