"""Has the nodes of a distributed job compare themselves before it starts.

They meet in the job's key-value store, not in a collective. That needs no working GPU, unpickles
nothing, and can tell which node did not answer.
"""

import os
import time
import zlib
from collections.abc import Callable
from datetime import timedelta
from itertools import count
from typing import Any

import msgspec

from ..capture.fleet import is_first_on_node, node_name
from ..errors import EnvauditError, InputError
from ..findings import Report
from ..fingerprint import FORMAT, Fingerprint, encode
from ..fingerprint.files import parse
from .verdict import unmeasured

_calls = count()
_POLL, _LINGER = 0.1, 10  # seconds


def agreed_report(
    measure: Callable[[], Fingerprint],
    judge: Callable[[dict[str, Fingerprint]], Report],
    patience: float,
) -> Report:
    """Return the one report that all ranks get. Every rank must call this.

    The first rank of each node measures, and rank 0 judges. `patience` is in seconds.
    """
    store, rank, world = _meet(patience)
    store.set(f"name/{rank}", node_name() if is_first_on_node() else "")
    if is_first_on_node():
        store.set(f"fingerprint/{rank}", zlib.compress(encode(_measured(measure))))
    if rank == 0:
        report = judge(_gathered(store, world, time.monotonic() + patience))
        _publish(report, store, readers=world - 1)
        return report
    try:
        answer = _awaited(store, "report", time.monotonic() + 2 * patience)
        store.add("read", 1)
    except RuntimeError:  # the store has gone with rank 0
        answer = None
    if answer is None:
        return unmeasured("rank 0", "it gave no answer")
    return msgspec.json.decode(zlib.decompress(answer), type=Report)


def _publish(report: Report, store: Any, readers: int) -> None:
    """Store the report, and wait a little for its readers: the store may end with this process."""
    without_fingerprints = msgspec.structs.replace(report, evidence=())
    store.set("report", zlib.compress(msgspec.json.encode(without_fingerprints)))
    deadline = time.monotonic() + _LINGER
    while store.add("read", 0) < readers and time.monotonic() < deadline:
        time.sleep(_POLL)


def _meet(patience: float) -> tuple[Any, int, int]:
    """Return a part of the job's store that is this call's alone, the rank, and the world size."""
    import torch.distributed

    try:
        meetings = torch.distributed.rendezvous("env://", timeout=timedelta(seconds=patience))
        store, rank, world = next(meetings)
    except ValueError as error:
        message = f"a distributed check needs the variables that torchrun sets: {error}"
        raise InputError(message) from error
    attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
    return torch.distributed.PrefixStore(f"envaudit/{attempt}/{next(_calls)}", store), rank, world


def _measured(measure: Callable[[], Fingerprint]) -> Fingerprint:
    try:
        return measure()
    except EnvauditError as error:
        return Fingerprint(FORMAT, "facts", failure=str(error))


def _gathered(store: Any, world: int, deadline: float) -> dict[str, Fingerprint]:
    nodes = {}
    for rank in range(world):
        node = _awaited(store, f"name/{rank}", deadline)
        if node == b"":
            continue  # it is not the first on its node
        name = f"{node.decode()} (rank {rank})" if node else f"rank {rank}"
        if packed := _awaited(store, f"fingerprint/{rank}", deadline):
            nodes[name] = parse(zlib.decompress(packed).decode(), name)
        else:
            nodes[name] = Fingerprint(FORMAT, "facts", failure="it gave no answer")
    return nodes


def _awaited(store: Any, key: str, deadline: float) -> bytes | None:
    while not store.check([key]):
        if time.monotonic() > deadline:
            return None
        time.sleep(_POLL)
    return bytes(store.get(key))
