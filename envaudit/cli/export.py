import os
import re
from argparse import ArgumentParser, Namespace

from ..gate import LOCK_FILE
from ..gate.export import as_conda_environment, as_pylock, as_requirements, find_wheels, is_conda
from ..gate.lock import load_lock
from .indexes import add_index_options, index_options
from .output import refuse_to_overwrite
from .streams import say, write

EXAMPLES = """examples:
  envaudit export --format pylock -o pylock.toml
  envaudit export --format requirements --find-links wheels/ -o requirements.txt
  envaudit export --format conda -o environment.yml"""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--lock", default=LOCK_FILE, metavar="FILE", help="default: %(default)s")
    parser.add_argument("--format", required=True, choices=("pylock", "requirements", "conda"))
    parser.add_argument("-o", "--output", metavar="FILE", help="default: stdout")
    add_index_options(parser)


def run(arguments: Namespace) -> int:
    lock, indexes = load_lock(arguments.lock), index_options(arguments)
    refuse_to_overwrite(arguments.output, [arguments.lock])
    if arguments.format == "conda":
        text, left_out = as_conda_environment(lock)
    else:
        wheels = find_wheels(lock, indexes)
        text = as_pylock(lock, wheels) if arguments.format == "pylock" else as_requirements(wheels, indexes)
        left_out = wheels.left_out | (
            {"conda's packages": "only --format conda can hold them"} if is_conda(lock) else {}
        )
    write(text, arguments.output)
    if arguments.format == "pylock" and not re.fullmatch(
        r"pylock(\.[^.]+)?\.toml", os.path.basename(arguments.output or "pylock.toml")
    ):
        say("installers read this format only under the name pylock.toml or pylock.NAME.toml")
    for name, why in left_out.items():
        say(f"left out {name}: {why}")
    return int(bool(left_out))
