"""The gate, as code calls it."""

import os
from collections.abc import Sequence

from ..capture import DEFAULT_TIMEOUT, snapshot
from ..findings import Report
from ..fingerprint import Fingerprint, load
from ..fingerprint.text import FilePath
from . import LOCK_FILE, POLICY_FILE
from .lock import load_lock, user_probes
from .policy import Policy, load_policy
from .verdict import judge


def check(
    fingerprint: Fingerprint | FilePath | None = None,
    *,
    lock: FilePath = LOCK_FILE,
    policy: FilePath | None = None,
    python: FilePath | None = None,
    devices: Sequence[str] = (),
    timeout: float = DEFAULT_TIMEOUT,
) -> Report:
    """Judge a fingerprint against the lock; without one, measure `python`, by default the running interpreter.

    Call `.enforce()` on the report to stop a job that does not pass.
    """
    locked, rules = load_lock(lock), policy_at(policy)
    if fingerprint is None:
        fingerprint = snapshot(python, deep=True, probes=user_probes(locked), timeout=timeout)
    return judge(locked, fingerprint if isinstance(fingerprint, Fingerprint) else load(fingerprint), rules, devices)


def policy_at(path: FilePath | None) -> Policy:
    """A policy that was named must exist; the default one need not."""
    return load_policy(path or POLICY_FILE) if path or os.path.exists(POLICY_FILE) else Policy()
