"""Writes down each site once, with what it calls. A site that calls another thing is new."""

from __future__ import annotations

from typing import NamedTuple

from ...common.libraries import USER
from .callees import PYTHON, defaults_left_out
from .excuses import role_of
from .log import Log
from .operation import Operation


class Description(NamedTuple):
    name: str  # by which its passes refer to it
    defaults: dict[str, str]  # of the parameters that the call leaves out


class Descriptions:
    """Those of one process."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._written: dict[str, Description] = {}

    def of(self, operation: Operation) -> Description:
        site, callee = operation.site, operation.callee
        libraries = [callee.library] if callee.library not in (PYTHON, USER) else []
        libraries += [each for each in operation.libraries if each not in libraries]
        name = " ".join((site.id, callee.name, *libraries))
        if name not in self._written:
            is_a_call = site.kind == "call" and not operation.is_plain
            defaults = defaults_left_out(site, callee) if is_a_call else {}
            self._written[name] = Description(name, defaults)
            fields = {
                "as": name,
                "id": site.id,
                "source": [site.source.file, site.source.cell],
                "line": site.line,
                "kind": site.kind,
                "call": _shown_name(operation),
                "libraries": [] if operation.is_plain else libraries or [PYTHON],
                "role": "text" if site.kind == "text" else role_of(callee.name),
                "decides": site.decides,
                "defaults": defaults,
            }
            self._log.write("site", fields)
        return self._written[name]


def _shown_name(operation: Operation) -> str:
    name = operation.callee.name
    if name == "builtins.":
        return "an f-string" if operation.site.kind == "text" else "your own code"
    return name.replace("builtins.", "")
