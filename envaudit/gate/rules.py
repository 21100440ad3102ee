"""All that a check goes by: the lock, the policy, and any file whose versions the lock follows."""

import os
from typing import NamedTuple

from ..errors import InputError
from ..fingerprint import Lock
from ..fingerprint.record import BY_ITSELF
from ..fingerprint.text import FilePath
from ..pins import PinFile
from .lock import load_lock
from .policy import Policy, policy_at


class Rules(NamedTuple):
    lock: Lock
    policy: Policy
    followed: PinFile | None = None


def load_rules(lock_path: FilePath, policy_path: FilePath | None) -> Rules:
    lock = load_lock(lock_path)
    return Rules(lock, policy_at(policy_path), followed_file(lock.pinned_by, lock_path))


def followed_file(pinned_by: str, lock_path: FilePath) -> PinFile | None:
    """Return the file that a lock's `pinned_by` names, if it names one."""
    if pinned_by == BY_ITSELF:
        return None
    path = os.path.normpath(os.path.join(os.path.dirname(lock_path), pinned_by))
    if not os.path.isfile(path):
        advice = f"copy it along with the lock, or run `envaudit lock --drop {pinned_by}`"
        raise InputError(f"{lock_path} follows {path}, which is not there; {advice}")
    return PinFile(path)


def name_in_a_lock(followed: FilePath, lock_path: FilePath) -> str:
    """Return how a lock refers to the file that it follows, so that both may move together."""
    folder = os.path.dirname(os.path.abspath(lock_path))
    name = os.path.relpath(followed, folder).replace(os.sep, "/")
    return f"./{name}" if name == BY_ITSELF else name
