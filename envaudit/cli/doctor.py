from argparse import ArgumentParser, Namespace
from pathlib import Path

from .output import add_report_options, deliver
from .target import add_target_options, measure, refuse_a_live_target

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
    if arguments.file:
        refuse_a_live_target(arguments)
    live = None if arguments.file else measure(arguments, deep=True)
    from ..diagnose import doctor
    from ..fingerprint import load

    report = doctor(live) if live else doctor(load(arguments.file), Path(arguments.file).stem)
    return deliver(report, arguments)
