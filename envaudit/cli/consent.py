"""Asking before anything is installed or run, and telling how the trials go."""

import sys
from argparse import ArgumentParser, Namespace

from ..errors import InputError
from .streams import say


def add_yes_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--yes", "-y", action="store_true", help="do not ask before installing and running"
    )


def require_consent(arguments: Namespace) -> None:
    if arguments.yes:
        return
    print("go ahead? [y/N] ", end="", file=sys.stderr, flush=True)
    if not sys.stdin or sys.stdin.readline().strip().lower() not in ("y", "yes"):
        if not (sys.stdin and sys.stdin.isatty()):
            say("")  # no typed answer has ended the line
        raise InputError("nothing was installed; pass --yes to go ahead")


def tell_progress(done: int, left: int, last_trial: str) -> None:
    say(f"[{done} done, about {left} left] {last_trial}")
