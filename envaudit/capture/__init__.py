"""Starts an inspector in the target, and turns what it reports into a fingerprint."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any

from ..errors import CaptureError, InputError
from ..inspector.child import Child, Spawned, describe_exit
from ..inspector.plan import Request
from ..inspector.wire import DATA, DONE, MARK_LENGTH, payload
from .sources import inspector_sources
from .target import command, find_python

if TYPE_CHECKING:
    from ..fingerprint import Fingerprint

DEFAULT_TIMEOUT = 60.0
_USER_PROBE = re.compile(r"[\w.]+:[\w.]+")


def snapshot(
    python: str | os.PathLike[str] | None = None,
    *,
    via: str | None = None,
    only: Sequence[str] = (),
    facts_only: bool = False,
    deep: bool = False,
    probes: Sequence[str] = (),
    timeout: float = DEFAULT_TIMEOUT,
    variables: Mapping[str, str] | None = None,
    facts: bool = True,
    progress: Callable[[str], None] | None = None,
) -> Fingerprint:
    """Measure an interpreter or an environment's folder, by default the running one, in processes of its own.

    `variables` replace the inherited environment variables. Without `facts` there are results only.
    `progress` is called with the id of each probe that ends.
    """
    for name in probes:
        if not _USER_PROBE.fullmatch(name):
            raise InputError(f"probe {name!r} is not of the form package.module:function")
    if not 0 < timeout <= 86400:
        raise InputError("the timeout must be more than 0 seconds and at most a day")
    python = os.fspath(python or ("python3" if via else sys.executable))
    sources = inspector_sources()
    families = [name.rpartition("/")[2].removesuffix(".py") for name in sorted(sources) if "/probes/" in name]
    only = [only] if isinstance(only, str) else list(only)
    request = Request(
        "facts" if facts_only else "deep" if deep else "default", only, timeout, list(probes), families, facts
    )
    start = command(python if via else find_python(python), via)
    inbox: SimpleQueue[tuple[Child, list[bytes] | None]] = SimpleQueue()
    try:
        child = Spawned(inbox, start, payload(sources, "main", request), variables)
    except OSError as error:
        raise InputError(f"cannot run {start[0]}: {error.strerror}") from error
    try:
        from ..fingerprint import from_record  # only now, so that msgspec loads while the target works

        record, finished = _collect(inbox, 3 * request.slow_timeout, progress)
    finally:
        status = child.stop()
    if not finished:
        cause = child.last_words() or describe_exit(status)
        raise (
            CaptureError(f"{python} stopped midway: {cause}")
            if record
            else InputError(f"cannot audit {python}: {cause}")
        )
    fingerprint = from_record({"depth": request.depth, "only": only, **record})
    results = [item for results in fingerprint.results.values() for item in results.items()]
    if (
        only
        and facts
        and not (facts_only or probes or any(request.wants(probe) or result.broke for probe, result in results))
    ):
        raise InputError(f"no probe of an installed library matches {' or '.join(only)}")
    return fingerprint


def _collect(
    inbox: SimpleQueue[tuple[Child, list[bytes] | None]], patience: float, progress: Callable[[str], None] | None
) -> tuple[dict[str, Any], bool]:
    """What arrived, and whether that was all."""
    record: dict[str, Any] = {}
    while True:
        try:
            lines = inbox.get(timeout=patience)[1]
        except Empty:
            raise CaptureError(f"the target gave no answer in {patience:g} s") from None
        if lines is None:
            return record, False
        for line in lines:
            if line.startswith(DONE):
                return record, True
            if line.startswith(DATA):
                (*parents, key), value = json.loads(line[MARK_LENGTH:])
                if value is not None:
                    branch = record
                    for parent in parents:
                        branch = branch.setdefault(parent, {})
                    branch[key] = value
                if progress and len(parents) == 2:
                    progress(key)
