from argparse import ArgumentParser, Namespace

from ..compare import diff
from .output import add_report_options, deliver

EXAMPLES = """examples:
  envaudit diff laptop.json server.json
  envaudit diff laptop.json server.json --format html -o report.html
  envaudit diff collect_env.txt requirements.txt
  envaudit diff fleet/ --format json"""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="FILE|FOLDER",
        help="two or more fingerprints, locks or pasted reports",
    )
    add_report_options(parser)


def run(arguments: Namespace) -> int:
    return deliver(diff(*arguments.sources), arguments)
