"""Has the nodes of a distributed job compare themselves before it starts.

They meet in the job's key-value store, not in a collective: that needs no working GPU, unpickles nothing, and can tell
which node did not answer.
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
_POLL = 0.1


def agreed_report(
    measure: Callable[[], Fingerprint], judge: Callable[[dict[str, Fingerprint]], Report], patience: float
) -> Report:
    """Every rank must call this. The first rank of each node measures, rank 0 judges, and all get the one report."""
    store, rank, world = _meet(patience)
    store.set(f"name/{rank}", node_name() if is_first_on_node() else "")
    if is_first_on_node():
        store.set(f"fingerprint/{rank}", zlib.compress(encode(_measured(measure))))
    if rank == 0:
        report = judge(_gathered(store, world, time.monotonic() + patience))
        store.set("report", zlib.compress(msgspec.json.encode(msgspec.structs.replace(report, evidence=()))))
        linger = time.monotonic() + 10  # this process may hold the store, and be about to exit
        while store.add("read", 0) < world - 1 and time.monotonic() < linger:
            time.sleep(_POLL)
        return report
    try:
        answer = _awaited(store, "report", time.monotonic() + 2 * patience)
        store.add("read", 1)
    except RuntimeError:  # the store has gone with rank 0
        answer = None
    return (
        msgspec.json.decode(zlib.decompress(answer), type=Report)
        if answer
        else unmeasured("rank 0", "it gave no answer")
    )


def _meet(patience: float) -> tuple[Any, int, int]:
    import torch.distributed

    try:
        store, rank, world = next(torch.distributed.rendezvous("env://", timeout=timedelta(seconds=patience)))
    except ValueError as error:
        raise InputError(f"a distributed check needs the variables that torchrun sets: {error}") from error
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
        if node != b"":
            name = f"{node.decode()} (rank {rank})" if node else f"rank {rank}"
            packed = _awaited(store, f"fingerprint/{rank}", deadline)
            nodes[name] = (
                parse(zlib.decompress(packed).decode(), name)
                if packed
                else Fingerprint(FORMAT, "facts", failure="it gave no answer")
            )
    return nodes


def _awaited(store: Any, key: str, deadline: float) -> bytes | None:
    while not store.check([key]):
        if time.monotonic() > deadline:
            return None
        time.sleep(_POLL)
    return bytes(store.get(key))
