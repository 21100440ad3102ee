"""The host's end of the conversation with an inspector, whatever carries it."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..inspector.plan import Request
from ..inspector.wire import DATA, DONE, MARK_LENGTH, payload
from .sources import FOLDER, inspector_sources

if TYPE_CHECKING:
    from ..fingerprint import Fingerprint

DEFAULT_TIMEOUT = 60.0
_USER_PROBE = re.compile(r"[\w.]+:[\w.]+")


class Order:
    """What to measure."""

    def __init__(
        self,
        only: Sequence[str] = (),
        facts_only: bool = False,
        deep: bool = False,
        probes: Sequence[str] = (),
        timeout: float = DEFAULT_TIMEOUT,
        facts: bool = True,
        repeats: int = 0,
    ) -> None:
        for name in probes:
            if not _USER_PROBE.fullmatch(name):
                raise InputError(f"probe {name!r} is not of the form package.module:function")
        if not 0 < timeout <= 86400:
            raise InputError("the timeout must be more than 0 seconds and at most a day")
        self._sources = inspector_sources(without={"recording", "probes"} if facts_only else {"recording"})
        families = [name.rpartition("/")[2].removesuffix(".py") for name in sorted(self._sources) if "/probes/" in name]
        depth = "facts" if facts_only else "deep" if deep else "default"
        self.request = Request(
            depth, [only] if isinstance(only, str) else list(only), timeout, list(probes), families, facts, repeats
        )

    def payload(self, is_local: bool) -> bytes:
        return payload(self._sources | ({"_envaudit": FOLDER} if is_local else {}), "main", self.request)


class Answer:
    """Gathers an inspector's lines into a fingerprint."""

    def __init__(self, order: Order, progress: Callable[[str], None] | None = None) -> None:
        self.request, self.progress = order.request, progress
        self.record: dict[str, Any] = {}
        self.is_complete = False

    def hear(self, lines: Iterable[bytes]) -> None:
        for line in lines:
            self.is_complete = self.is_complete or line.startswith(DONE)
            if line.startswith(DATA):
                (*parents, key), value = json.loads(line[MARK_LENGTH:])
                if value is not None:
                    branch = self.record
                    for parent in parents:
                        branch = branch.setdefault(parent, {})
                    branch[key] = value
                if self.progress and len(parents) == 2:
                    self.progress(key)

    def fingerprint(self) -> Fingerprint:
        from ..fingerprint import from_record

        request = self.request
        fingerprint = from_record({"depth": request.depth, "only": request.only, **self.record})
        found = (
            request.wants(probe) or result.broke
            for results in fingerprint.results.values()
            for probe, result in results.items()
        )
        if request.only and request.facts and request.depth != "facts" and not request.user_probes and not any(found):
            raise InputError(f"no probe of an installed library matches {' or '.join(request.only)}")
        return fingerprint
