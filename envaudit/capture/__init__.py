"""Starts an inspector in the target, and turns what it reports into a fingerprint."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from ..errors import CaptureError, InputError
from ..inspector.child import Spawned, describe_exit
from ..inspector.wire import HEARTBEAT
from .protocol import DEFAULT_TIMEOUT, Answer, Order
from .target import command, find_python

if TYPE_CHECKING:
    from ..fingerprint import Fingerprint
    from ..inspector.child import Inbox

__all__ = ["DEFAULT_TIMEOUT", "Order", "inspect", "snapshot"]


def snapshot(
    python: str | os.PathLike[str] | None = None,
    *,
    via: str | None = None,
    only: Sequence[str] = (),
    facts_only: bool = False,
    deep: bool = False,
    probes: Sequence[str] = (),
    timeout: float = DEFAULT_TIMEOUT,
    repeats: int = 0,
    progress: Callable[[str], None] | None = None,
) -> Fingerprint:
    """Measure an interpreter or an environment's folder, by default this one, in new processes.

    `repeats` runs envaudit's probes that many more times, to find any that vary between runs.
    `progress` is called with the id of each probe that ends.
    """
    if via:
        interpreter = os.fspath(python or "python3")
    else:
        interpreter = find_python(os.fspath(python or sys.executable))
    order = Order(only, facts_only, deep, probes, timeout, repeats=repeats)
    return inspect(order, interpreter, via, progress=progress)


def inspect(
    order: Order,
    python: str,
    via: str | None = None,
    variables: Mapping[str, str] | None = None,
    progress: Callable[[str], None] | None = None,
) -> Fingerprint:
    """Have an inspector carry out an order. `variables` replace those of this process."""
    start = command(python, via)
    inbox: Inbox = SimpleQueue()
    try:
        child = Spawned(inbox, start, variables)
    except OSError as error:
        raise InputError(
            f"cannot run {start[0]}: {error.strerror}; check --python and --via"
        ) from error
    try:
        child.send(order.payload(is_local=not via))
        answer = Answer(order, progress)
        import_module("..fingerprint", __name__)  # now, while the target works
        _listen(inbox, answer)
    finally:
        status = child.stop()
    if answer.is_complete:
        return answer.fingerprint()
    cause = child.last_words() or describe_exit(status)
    if answer.record:
        raise CaptureError(
            f"{python} stopped midway: {cause}; run it again, or a part of it with --only"
        )
    raise InputError(f"cannot audit {python}: {cause}; name a working Python with --python")


def _listen(inbox: Inbox, answer: Answer) -> None:
    while not answer.is_complete:
        # Getting there may mean a password or a queue. Once it runs, an inspector has a heartbeat.
        if answer.record:
            patience = answer.request.timeout + 5 * HEARTBEAT
        else:
            patience = answer.request.slow_timeout
        try:
            lines = inbox.get(timeout=patience)[1]
        except Empty:
            raise CaptureError(
                f"the target gave no answer in {patience:g} s; if it is only slow, raise --timeout"
            ) from None
        if lines is None:
            return
        answer.hear(lines)
