import os
import re
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..addresses import HIDDEN
from ..fingerprint.text import descriptor_named_by
from ..gate import LOCK_FILE
from ..gate.export import Addresses, as_conda_environment, as_pylock, as_requirements
from ..gate.lock import load_lock
from ..gate.parts import part_to_install
from ..gate.rules import followed_file
from ..gate.wheels import find_wheels, is_conda
from .indexes import add_index_options, index_options
from .streams import say, write

EXAMPLES = """examples:
  envaudit export --format pylock -o pylock.toml
  envaudit export --format requirements --find-links wheels/ -o requirements.txt
  envaudit export --format conda -o environment.yml"""
_PYLOCK_NAME = re.compile(r"pylock(\.[^.]+)?\.toml")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--lock", default=LOCK_FILE, metavar="FILE", help="default: %(default)s")
    parser.add_argument("--format", required=True, choices=("pylock", "requirements", "conda"))
    parser.add_argument("-o", "--output", metavar="FILE", help="default: stdout")
    parser.add_argument(
        "--platform", help="the lock's part, such as 'Linux x86_64' (default: this machine's)"
    )
    add_index_options(parser)
    parser.add_argument(
        "--keep-paths",
        action="store_true",
        help="write the paths of indexes and folders whole: they hold no secret",
    )


def run(arguments: Namespace) -> int:
    whole = load_lock(arguments.lock)
    lock = part_to_install(
        whole, followed_file(whole.pinned_by, arguments.lock), arguments.platform
    )
    indexes = index_options(arguments)
    is_a_file = (
        arguments.output not in (None, "-") and descriptor_named_by(arguments.output) is None
    )
    folder = Path(arguments.output).parent if is_a_file else Path.cwd()
    addresses = Addresses(folder, arguments.keep_paths)
    if arguments.format == "conda":
        text, left_out = as_conda_environment(lock)
    else:
        wheels = find_wheels(lock, indexes)
        left_out = wheels.left_out
        if is_conda(lock):
            left_out["conda's packages"] = "only --format conda can hold them"
        if arguments.format == "pylock":
            text = as_pylock(lock, wheels, addresses)
        else:
            text = as_requirements(wheels, indexes, addresses)
    write(text, arguments.output)
    is_misnamed = is_a_file and not _PYLOCK_NAME.fullmatch(os.path.basename(arguments.output))
    if arguments.format == "pylock" and is_misnamed:
        say("installers read this format only under the name pylock.toml or pylock.NAME.toml")
    if addresses.hid_a_part:
        hidden = f"{HIDDEN} stands for parts of a path that may be a token or a name"
        say(f"{hidden}; if none is, pass --keep-paths")
    for name, why in left_out.items():
        say(f"left out {name}: {why}")
    return int(bool(left_out))
