"""Has the nodes of a distributed job compare themselves before it starts.

They meet in the job's key-value store, not in a collective. That needs no working GPU, unpickles
nothing, and can tell which node did not answer.
"""

import os
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from itertools import count
from typing import Any

import msgspec

from ..capture.launchers import measures_its_node, node_name, rank_and_world
from ..errors import EnvauditError, InputError
from ..findings import Report
from ..fingerprint import FORMAT, Fingerprint, encode
from ..fingerprint.files import parse
from .verdict import unmeasured

_calls = count()
_POLL, _BEAT, _LINGER = 0.1, 1, 10  # seconds
# Outside torchrun, rank 0 serves the store. A later init_process_group shares that server, and the
# other ranks may connect to it at any moment, so it must never close.
_stores: list[Any] = []


def agreed_report(
    measure: Callable[[], Fingerprint],
    judge: Callable[[dict[str, Fingerprint]], Report],
    patience: float,
) -> Report:
    """Return the one report that all ranks get. Every rank must call this.

    The first rank of each node measures, and rank 0 judges. A rank is given up on once it has shown
    no sign of life for `patience` seconds.
    """
    store, rank, world = _meet(patience)
    store.set(f"name/{rank}", node_name() if measures_its_node() else "")
    with _showing_life(store, rank):
        if measures_its_node():
            store.set(f"fingerprint/{rank}", zlib.compress(encode(_measured(measure))))
        report = judge(_gathered(store, world, patience)) if rank == 0 else None
    if report:
        _publish(report, store, readers=world - 1)
        return report
    try:
        answer = _awaited(store, "report", 0, time.monotonic(), patience)
        store.add("read", 1)
    except RuntimeError:  # the store has gone with rank 0
        answer = None
    if answer is None:
        return unmeasured("rank 0", "it gave no answer")
    return msgspec.json.decode(zlib.decompress(answer), type=Report)


@contextmanager
def _showing_life(store: Any, rank: int) -> Iterator[None]:
    is_done = threading.Event()

    def beat() -> None:
        with suppress(RuntimeError):  # the store has gone, as the main thread will find
            while not is_done.wait(_BEAT):
                store.add(f"alive/{rank}", 1)

    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        is_done.set()
        thread.join()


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

    if torch.distributed.is_initialized():
        store = torch.distributed.distributed_c10d._get_default_store()
        rank, world = torch.distributed.get_rank(), torch.distributed.get_world_size()
    else:
        try:
            timeout = timedelta(seconds=patience)
            place = rank_and_world() or ()
            store, rank, world = next(
                torch.distributed.rendezvous("env://", *place, timeout=timeout)
            )
        except ValueError as error:
            message = (
                "a distributed check needs a process group, or the variables that torchrun sets"
            )
            raise InputError(f"{message}: {error}") from error
        _stores.append(store)
    attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
    return torch.distributed.PrefixStore(f"envaudit/{attempt}/{next(_calls)}", store), rank, world


def _measured(measure: Callable[[], Fingerprint]) -> Fingerprint:
    try:
        return measure()
    except EnvauditError as error:
        return Fingerprint(FORMAT, "facts", failure=str(error))


def _gathered(store: Any, world: int, patience: float) -> dict[str, Fingerprint]:
    nodes, start = {}, time.monotonic()
    for rank in range(world):
        node = _awaited(store, f"name/{rank}", rank, start, patience)
        if node == b"":
            continue  # another rank measures its node
        name = f"{node.decode()} (rank {rank})" if node else f"rank {rank}"
        if packed := _awaited(store, f"fingerprint/{rank}", rank, start, patience):
            nodes[name] = parse(zlib.decompress(packed).decode(), name)
        else:
            nodes[name] = Fingerprint(FORMAT, "facts", failure="it gave no answer")
    return nodes


def _awaited(store: Any, key: str, rank: int, since: float, patience: float) -> bytes | None:
    """Return what a rank stores under a key, or None if it has been silent for too long."""
    beats = 0
    while not store.check([key]):
        if (now := store.add(f"alive/{rank}", 0)) != beats:
            beats, since = now, time.monotonic()
        if time.monotonic() > since + patience:
            return None
        time.sleep(_POLL)
    return bytes(store.get(key))
