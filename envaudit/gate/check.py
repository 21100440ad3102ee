"""The gate, as code calls it."""

import os
import sys
from collections.abc import Sequence

from ..capture import DEFAULT_TIMEOUT, snapshot
from ..capture.target import find_python
from ..compare.fleet import diff_machines
from ..compare.machines import Machine, Source, loaded
from ..findings import Report
from ..fingerprint import Fingerprint
from ..fingerprint.text import FilePath
from . import LOCK_FILE
from .distributed import agreed_report
from .fleet import combined
from .lock import load_lock, user_probes
from .policy import policy_at
from .repeats import Target, with_drift_confirmed
from .verdict import judge


def check(
    fingerprint: Source | None = None,
    *,
    lock: FilePath = LOCK_FILE,
    policy: FilePath | None = None,
    python: FilePath | None = None,
    devices: Sequence[str] = (),
    distributed: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
) -> Report:
    """Judge a fingerprint against the lock; without one, measure `python`, by default the running interpreter.

    With `distributed`, every rank of a job calls it: each node is judged against the lock or, if the default one does
    not exist, against the other nodes. Call `.enforce()` on the report to stop a job that does not pass.
    """
    rules = policy_at(policy)
    if distributed and lock == LOCK_FILE and not os.path.exists(lock):
        return agreed_report(lambda: snapshot(python, probes=rules.probes, timeout=timeout), _compared, 5 * timeout)
    locked = load_lock(lock)

    def measured() -> Fingerprint:
        if fingerprint is not None:
            return loaded(fingerprint)
        probes = sorted({*user_probes(locked), *rules.probes})
        target = Target(find_python(os.fspath(python or sys.executable)), None, probes, timeout)
        live = snapshot(target.python, deep=True, probes=probes, timeout=timeout)
        return with_drift_confirmed(locked, live, target, rules)

    def judged(nodes: dict[str, Fingerprint]) -> Report:
        return combined((name, judge(locked, node, rules, devices, name)) for name, node in nodes.items())

    return agreed_report(measured, judged, 5 * timeout) if distributed else judge(locked, measured(), rules, devices)


def _compared(nodes: dict[str, Fingerprint]) -> Report:
    if len(nodes) == 1 and not any(node.failure for node in nodes.values()):
        return Report("identical", (), ("the ranks of this one node",), {})
    return diff_machines(Machine(name, node) for name, node in nodes.items())
