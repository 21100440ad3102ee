from argparse import ArgumentParser, Namespace

from ..compare import diff
from .output import add_report_options, deliver

EXAMPLES = """examples:
  envaudit diff laptop.json server.json
  envaudit diff laptop.json server.json --format json -o report.json"""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help="a fingerprint")
    parser.add_argument("b", metavar="B", help="another")
    add_report_options(parser)


def run(arguments: Namespace) -> int:
    return deliver(diff(arguments.a, arguments.b), arguments, [arguments.a, arguments.b])
