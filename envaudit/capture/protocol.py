"""The host's end of the conversation with an inspector, whatever carries it."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..inspector.wire import DATA, DONE, MARK_LENGTH, payload
from .sources import FOLDER, PACKAGE, inspector_sources

if TYPE_CHECKING:
    from ..fingerprint import Fingerprint
    from ..inspector.plan import Request

DEFAULT_TIMEOUT = 60.0
_USER_PROBE = re.compile(r"[\w.]+:[\w.]+")


class Order:
    """What to measure. The message is put together on first use, while the target starts."""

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
        self._depth = "facts" if facts_only else "deep" if deep else "default"
        self._only = [only] if isinstance(only, str) else list(only)
        self._probes, self._timeout = list(probes), timeout
        self._facts, self._repeats = facts, repeats

    @cached_property
    def request(self) -> Request:
        from ..inspector.plan import Request

        families = []
        for path in sorted(self._sources):
            folder, _, file = path.rpartition("/")
            if folder.endswith("/probes"):
                families.append(file.removesuffix(".py"))
        return Request(
            depth=self._depth,
            only=self._only,
            timeout=self._timeout,
            user_probes=self._probes,
            families=families,
            facts=self._facts,
            repeats=self._repeats,
            passphrase=os.environ.get("ENVAUDIT_KEY", "") if self._probes else "",
        )

    def payload(self, is_local: bool) -> bytes:
        """Return what to send. On this machine the target is told where the files are, too."""
        sources = self._sources | {PACKAGE: FOLDER} if is_local else self._sources
        return payload(sources, "main", self.request)

    @cached_property
    def _sources(self) -> dict[str, str]:
        unneeded = {"recording"}
        if self._depth == "facts":
            unneeded |= {"probes", "values"}
        if not self._probes:
            unneeded.add("tracing")
        return inspector_sources(without=unneeded)


class Answer:
    """Gathers an inspector's lines into a fingerprint."""

    def __init__(self, order: Order, progress: Callable[[str], None] | None = None) -> None:
        self.request, self.progress = order.request, progress
        self.record: dict[str, Any] = {}
        self.is_complete = False

    def hear(self, lines: Iterable[bytes]) -> None:
        for line in lines:
            if line.startswith(DONE):
                self.is_complete = True
            elif line.startswith(DATA):
                self._store(*json.loads(line[MARK_LENGTH:]))

    def fingerprint(self) -> Fingerprint:
        from ..fingerprint import from_record

        request = self.request
        asked = {"depth": request.depth, "only": request.only}
        if request.depth == "facts":
            return from_record({**asked, **self.record})
        if devices := self.record.get("torch_loaded", {}).get("devices"):
            self.record["torch_loaded"]["devices"] = dict(sorted(devices.items()))  # they race
        fingerprint = from_record({**asked, "user_probes": request.user_probes, **self.record})
        if request.only and request.facts and not request.user_probes:
            results = fingerprint.observations()
            if not any(request.wants(result.where) or result.broke for result in results):
                globs = " or ".join(request.only)
                raise InputError(
                    f"no probe of an installed library matches {globs}; "
                    "`envaudit explain torch` lists ids"
                )
        return fingerprint

    def _store(self, path: list[str], value: object) -> None:
        *parents, key = path
        if value is not None:
            branch = self.record
            for parent in parents:
                branch = branch.setdefault(parent, {})
            branch[key] = value
        if self.progress and path[0] == "results":
            self.progress(key)
