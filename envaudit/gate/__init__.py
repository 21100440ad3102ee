"""Locks an environment, gates on the lock under a policy, and rebuilds from it."""

LOCK_FILE, POLICY_FILE = "envaudit.lock", "envaudit.yaml"
