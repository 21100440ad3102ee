import re
from argparse import ArgumentParser, Namespace

from ..codes import CODES
from ..errors import InputError
from ..explain import explain
from .streams import write

EXAMPLES = """examples:
  envaudit explain wrong-result
  envaudit explain imageio.imread.1bit_grey_png > repro.py
  envaudit explain torch.loss      (lists the probes under that name)"""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "name", nargs="?", metavar="CODE|PROBE", help="leave it out to list the codes"
    )
    parser.add_argument(
        "--device", default="cpu", help="for a torch probe: cpu, mps or cuda:N (default: cpu)"
    )


def run(arguments: Namespace) -> int:
    if not re.fullmatch(r"cpu|mps|cuda(:\d+)?", arguments.device):
        raise InputError(f"--device {arguments.device}: expected cpu, mps or cuda:N")
    if arguments.name:
        write(explain(arguments.name, arguments.device))
    else:
        write("".join(f"{code}\n" for code in CODES))
    return 0
