"""Runs the user's own probes. Each is traced as a script is, so that drift has a line."""

from __future__ import annotations

import inspect
import os
from contextlib import suppress
from functools import reduce
from importlib import import_module
from typing import Any

from ..values import private
from ..values.seals import Key
from .tracing.loading import Loader
from .tracing.log import Assembly, Log
from .tracing.tracer import Tracer

_MOST_PASSES = 2000  # a lock holds the trace, and the result alone decides the verdict


class UserProbes:
    def __init__(self, passphrase: str) -> None:
        self.passphrase = passphrase
        self._rows: list[tuple[str, Any]] = []
        # What a trace lacks costs a finding its line, and never changes a verdict.
        log = Log(lambda tag, content: self._rows.append((tag, content)), lambda *_, **__: None)
        self._tracer = Tracer(log)
        self._tracer.start()
        Loader(log, passphrase).start()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._tracer.switch_off)

    def run(self, name: str) -> dict[str, Any]:
        """Measure `module:function`, and return fields of a `fingerprint.Observation`.

        An exception's text may quote data, so only its type is kept.
        """
        module_name, _, path = name.partition(":")
        self._rows[:] = [row for row in self._rows if row[0] != "pass"]
        self._tracer.begin_test(name)
        try:
            module = import_module(module_name)
            function: Any = reduce(getattr, path.split("."), module)
        except BaseException as error:
            self._tracer.abandon(None)
            return {
                "status": "crashed",
                "error": type(error).__name__,
                "reason": "while importing it",
            }
        key = Key.of_code(_source_of(function) or _source_of(module), self.passphrase)
        try:
            result = function()
        except BaseException as error:
            return {"status": "raised", "error": type(error).__name__, "trace": self._trace()}
        trace = self._trace()
        return {"values": private.summarise(result, key.for_label(name)), "trace": trace}

    def _trace(self) -> dict[str, Any]:
        self._tracer.scribe.flush()
        passes = [row for row in self._rows if row[0] == "pass"][:_MOST_PASSES]
        return Assembly([*(row for row in self._rows if row[0] != "pass"), *passes]).trace()


def _source_of(subject: Any) -> str:
    """Return the text of a function or a module, or "" for one that has no source file."""
    with suppress(OSError, TypeError):
        return inspect.getsource(subject)
    return ""
