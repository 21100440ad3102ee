"""Keeps a command from writing its result over something that it reads."""

import os
from argparse import Namespace
from collections.abc import Iterator

from ..errors import InputError
from ..gate import default_policy_file

# No command writes code, and which modules a script or a probe will import cannot be known.
_CODE_SUFFIXES = (".py", ".pyw", ".ipynb")
_NEVER_FILES = ("output", "format", "fail_on", "device")


def refuse_to_overwrite_an_input(arguments: Namespace) -> None:
    """Raise InputError if -o names the policy, code, or a file that the command line names too."""
    output = getattr(arguments, "output", None)
    if not output or not os.path.isfile(output):
        return
    if os.path.realpath(output).lower().endswith(_CODE_SUFFIXES):
        raise InputError(f"{output} is code; writing there would lose it")
    for path in _possible_inputs(arguments):
        if os.path.exists(path) and os.path.samefile(output, path):
            raise InputError(f"{output} is an input; writing there would lose it")


def _possible_inputs(arguments: Namespace) -> Iterator[str]:
    for word in _words(arguments):
        yield word
        yield from word.replace("=", " ").split()  # as in --data=x.csv, or 'train.py x.csv'
    for source in [*getattr(arguments, "sources", ()), *getattr(arguments, "files", ())]:
        if os.path.isdir(source):
            from ..compare.machines import fingerprint_files

            yield from map(str, fingerprint_files(source))
    if not getattr(arguments, "policy", None) and (policy := default_policy_file()):
        yield policy


def _words(arguments: Namespace) -> Iterator[str]:
    for option, value in vars(arguments).items():
        if option in _NEVER_FILES:
            continue
        if isinstance(value, str):
            yield value
        elif isinstance(value, list):
            yield from value
