"""The gate, as code calls it."""

import os
import sys
from collections.abc import Sequence
from functools import partial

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
from .lock import user_probes
from .policy import policy_at
from .repeats import Target, with_drift_confirmed
from .rules import load_rules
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
    """Judge a fingerprint against the lock. Without one, measure `python`, by default this one.

    With `distributed`, every rank of a job calls it. Each node is then judged against the lock or,
    if the default one does not exist, against the other nodes. Call `.enforce()` on the report to
    stop a job that does not pass.
    """
    patience = 5 * timeout
    if distributed and lock == LOCK_FILE and not os.path.exists(lock):
        take_snapshot = partial(snapshot, python, probes=policy_at(policy).probes, timeout=timeout)
        return agreed_report(take_snapshot, _compared, patience)
    rules = load_rules(lock, policy)

    def measure() -> Fingerprint:
        if fingerprint is not None:
            return loaded(fingerprint)
        target = Target(find_python(os.fspath(python or sys.executable)), None, timeout)
        probes = sorted({*user_probes(rules.lock), *rules.policy.probes})
        live = snapshot(target.python, deep=True, probes=probes, timeout=timeout)
        return with_drift_confirmed(rules.lock, live, target, rules.policy)

    def judge_nodes(nodes: dict[str, Fingerprint]) -> Report:
        return combined((name, judge(rules, node, devices, name)) for name, node in nodes.items())

    if distributed:
        return agreed_report(measure, judge_nodes, patience)
    return judge(rules, measure(), devices)


def _compared(nodes: dict[str, Fingerprint]) -> Report:
    if len(nodes) == 1 and not any(node.failure for node in nodes.values()):
        return Report("identical", (), ("the ranks of this one node",), {})
    return diff_machines(Machine(name, node) for name, node in nodes.items())
