"""Keeps each file that the script names to a library or a shell, in case that writes to it.

No hook sees such a write, as by a database's COPY. Since inputs get copied too, only experiments
do this.
"""

from __future__ import annotations

import os
import re
from typing import Any

from ..tracing.callees import PYTHON, Callee
from ..tracing.paths import file_at
from .originals import Originals

_LARGEST, _MOST_NAMES, _LONGEST_TEXT, _MOST_WORDS = 256 << 20, 1000, 4096, 32
_FILE_NAME = re.compile(r"""[^\s'"<>|=;(),]+\.[A-Za-z]\w{0,9}\b""")
# Putting one of these back could undo what the user has typed meanwhile.
_EDITED_BY_HAND = (
    ".py",
    ".ipynb",
    ".sh",
    ".sql",
    ".md",
    ".yaml",
    ".yml",
    ".toml",
    ".json",
    ".ini",
    ".cfg",
)
_RUNS_A_PROGRAM = re.compile(r"subprocess\..*|os\.system")
_ONLY_READS = re.compile(r".*\.(?:im)?(?:read|load|scan|open|from_)\w*")


class NamedFiles:
    def __init__(self, originals: Originals) -> None:
        self._originals = originals
        self._names: set[str] = set()

    def keep(self, callee: Callee, argument: Any) -> None:
        """Keep what one argument of a call names: a path, a command, or a query."""
        if callee.library == PYTHON and not _RUNS_A_PROGRAM.fullmatch(callee.name):
            return
        if _ONLY_READS.fullmatch(callee.name) or len(self._names) > _MOST_NAMES:
            return
        is_a_command = callee.library == PYTHON and type(argument) in (list, tuple)
        for word in argument[:_MOST_WORDS] if is_a_command else [argument]:
            # Importing pathlib this early would hide its writes on Python 3.7.
            if type(word) is str or str(type(word).__module__).startswith("pathlib"):
                self._keep_those_in(str(word)[:_LONGEST_TEXT])

    def _keep_those_in(self, text: str) -> None:
        names = _FILE_NAME.findall(text)
        if names and "\n" not in text:
            names.append(text)  # a path may have spaces
        for name in set(names) - self._names:
            self._names.add(name)
            if name.lower().endswith(_EDITED_BY_HAND) or os.path.isdir(name):
                continue
            if file_at(name).size <= _LARGEST:
                self._originals.keep(name, is_a_guess=True)
