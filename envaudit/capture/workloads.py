"""What `record` and `try` run: a script, a notebook, or `-m` and a module, with its arguments."""

import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from ..errors import InputError

_MODULES_OF_COMMANDS = {"pytest": "pytest", "torchrun": "torch.distributed.run"}


class _Cell(msgspec.Struct):
    cell_type: str
    source: str | list[str]


class _Notebook(msgspec.Struct):
    cells: list[_Cell]


def workload(given: Sequence[str]) -> list[str]:
    """Return the words to run, without a leading `python`. Raise InputError if they cannot be."""
    words = list(given)
    if words[:1] in (["python"], ["python3"]) and not os.path.isfile(words[0]):
        words = words[1:]
    if not words or words == ["-m"]:
        raise InputError("name a script, a notebook, or a module after -m")
    if words[0] in _MODULES_OF_COMMANDS and not os.path.isfile(words[0]):
        return ["-m", _MODULES_OF_COMMANDS[words[0]], *words[1:]]
    if words[0] != "-m" and not os.path.isfile(words[0]):
        raise InputError(f"{words[0]}: no such script; give its path, or -m and a module")
    if words[0].lower().endswith(".ipynb"):
        _require_a_notebook(words[0])
    return words


def _require_a_notebook(path: str) -> None:
    try:
        msgspec.json.decode(Path(path).read_text(encoding="utf-8-sig"), type=_Notebook)
    except (msgspec.MsgspecError, UnicodeError, OSError) as error:
        raise InputError(
            f"{path}: not a notebook as Jupyter saves it: {error}; "
            "open it in Jupyter and save it again"
        ) from error
