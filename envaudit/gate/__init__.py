"""Locks an environment, gates on the lock under a policy, and rebuilds from it."""

import os
import re

from ..errors import InputError

LOCK_FILE, POLICY_FILE = "envaudit.lock", "envaudit.yaml"
_POLICY_NAME = re.compile(r"\.?envaudit\.ya?ml", re.IGNORECASE)


def default_policy_file() -> str | None:
    """Return the name of any policy in the working directory, however it is spelt."""
    try:
        names = sorted(filter(_POLICY_NAME.fullmatch, os.listdir()))
    except OSError:  # a folder may let its files be opened, and not listed
        names = [POLICY_FILE] if os.path.exists(POLICY_FILE) else []
    if len(names) > 1:
        raise InputError(f"{' and '.join(names)} could each be the policy; keep only one")
    return names[0] if names else None
