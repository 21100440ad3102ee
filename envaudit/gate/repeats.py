"""Measures probes again, to tell one that disagrees with itself from one that has drifted."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from ..capture import Order, inspect
from ..compare.results import Limit, ResultComparison, Side, drifts
from ..diagnose.results import is_unrepeatable
from ..fingerprint import Fingerprint, Gap, Result
from ..inspector.distance import FAR
from ..inspector.probe import REPEAT
from .grading import limit_under
from .policy import Policy

# envaudit's probes keep no state, so they are repeated within a process too. A user's may draw from
# one seeded generator, so each of its runs gets a new process, with the user's other probes before it.
REPEATS_WHEN_LOCKING = 2
_REPEATS_ON_DRIFT = 8
_PROCESSES_ON_DRIFT = 2
_USER_RUNS_WHEN_LOCKING = 4
_USER_RUNS_ON_DRIFT = 8

Place = tuple[str, str]  # a device and a probe's id


class Target(NamedTuple):
    """What a fingerprint was taken of, and how."""

    python: str
    via: str | None
    user_probes: Sequence[str]
    timeout: float


def with_user_probes_repeated(live: Fingerprint, target: Target, policy: Policy) -> Fingerprint:
    """Return the fingerprint with a mark on each of the user's probes that varies from run to run."""
    places = [("cpu", f"user.{name}") for name in target.user_probes]
    return _repeated(live, places, _USER_RUNS_WHEN_LOCKING, target, partial(limit_under, policy))


def with_drift_confirmed(lock: Fingerprint, live: Fingerprint, target: Target, policy: Policy) -> Fingerprint:
    """Return the fingerprint with a mark on each probe that differs from the lock, and also from itself."""
    limit = partial(limit_under, policy)
    own: list[Place] = []
    users: list[Place] = []
    for finding, result in ResultComparison(Side("lock", lock), Side("live", live), limit).outcomes:
        if finding.code == "drift" and finding.subject in live.results.get(finding.device, {}):
            (users if result.kind == "user" else own).append((finding.device, finding.subject))
    live = _repeated(live, own, _PROCESSES_ON_DRIFT, target, limit)
    return _repeated(live, users, _USER_RUNS_ON_DRIFT, target, limit)


def _repeated(live: Fingerprint, places: Collection[Place], runs: int, target: Target, limit: Limit) -> Fingerprint:
    results = {device: dict(own) for device, own in live.results.items()}
    steady = [(device, probe) for device, probe in places if _is_steady(results[device].get(probe), device)]
    for _ in range(runs):
        if not steady:
            break
        again = _measure(steady, target)
        for device, probe in list(steady):
            first, later = results[device][probe], again.results.get(device, {}).get(probe)
            if later is None or later.died or later.status == "unsupported":
                continue  # no result is no other result, so what was found stands
            if is_unrepeatable(later, device) or drifts(first, later, probe, device, limit):
                results[device][probe] = replace(first, gaps=(*first.gaps, Gap(REPEAT, "", "", FAR)))
                steady.remove((device, probe))
    return replace(live, results=results)


def _is_steady(result: Result | None, device: str) -> bool:
    return result is not None and not result.died and not is_unrepeatable(result, device)


def _measure(places: Collection[Place], target: Target) -> Fingerprint:
    probes = sorted({probe for _, probe in places})
    user_probes = target.user_probes if probes[0].startswith("user.") else ()
    order = Order(probes, deep=True, probes=user_probes, timeout=target.timeout, facts=False, repeats=_REPEATS_ON_DRIFT)
    return inspect(order, target.python, target.via)
