"""Measures probes again, to tell one that disagrees with itself from one that has drifted."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ..capture import Order, inspect
from ..common.names import REPEAT
from ..compare.results import ResultComparison, Side, drifts
from ..diagnose.results import is_unrepeatable
from ..fingerprint import Fingerprint, Gap, Lock, Observation
from ..values.distance import FAR
from .policy import Policy

# envaudit's probes keep no state, so they are repeated within a process too. A user's may draw from
# one seeded generator, so each of its runs gets a new process, with the user's other probes in it.
REPEATS_WHEN_LOCKING = 2
_REPEATS_ON_DRIFT = 8
_PROCESSES_ON_DRIFT = 2
_USER_RUNS_WHEN_LOCKING = 4
_USER_RUNS_ON_DRIFT = 8


class Target(NamedTuple):
    """What a fingerprint was taken of, and how."""

    python: str
    via: str | None
    timeout: float


def with_user_probes_repeated(live: Fingerprint, target: Target, policy: Policy) -> Fingerprint:
    """Return the fingerprint with a mark on each of the user's probes that varies between runs."""
    results = [result for result in live.observations() if result.kind == "user"]
    return _repeated(live, results, _USER_RUNS_WHEN_LOCKING, target, policy)


def with_drift_confirmed(
    lock: Lock, live: Fingerprint, target: Target, policy: Policy
) -> Fingerprint:
    """Return the fingerprint with a mark on each probe that drifts, and also varies by itself."""
    if live.platform not in lock.platforms:
        return live
    locked = Side("lock", lock.for_platform(live.platform))
    drifted = ResultComparison(locked, Side("live", live), policy.limit).places_with("drift")
    results = [result for result in live.observations() if (result.device, result.where) in drifted]
    own = [result for result in results if result.kind != "user"]
    users = [result for result in results if result.kind == "user"]
    live = _repeated(live, own, _PROCESSES_ON_DRIFT, target, policy)
    return _repeated(live, users, _USER_RUNS_ON_DRIFT, target, policy)


def _repeated(
    live: Fingerprint,
    first_results: Iterable[Observation],
    runs: int,
    target: Target,
    policy: Policy,
) -> Fingerprint:
    results = {device: dict(own) for device, own in live.results.items()}
    steady = [first for first in first_results if not (first.died or is_unrepeatable(first))]
    for _ in range(runs):
        if not steady:
            break
        again = _measure(steady, live.user_probes, target)
        for first in list(steady):
            later = again.result(first.device, first.where)
            if later is None or later.died or later.status == "unsupported":
                continue  # no result is no other result, so what was found stands
            if is_unrepeatable(later) or drifts(first, later, policy.limit):
                gaps = (*first.gaps, Gap(REPEAT, "", "", FAR))
                results[first.device][first.where] = replace(first, gaps=gaps)
                steady.remove(first)
    return replace(live, results=results)


def _measure(results: list[Observation], user_probes: Sequence[str], target: Target) -> Fingerprint:
    order = Order(
        only=sorted({result.where for result in results}),
        deep=True,
        probes=user_probes if results[0].kind == "user" else (),
        timeout=target.timeout,
        facts=False,
        repeats=_REPEATS_ON_DRIFT,
    )
    return inspect(order, target.python, target.via)
