"""How long a worker is waited for."""

import os

import pytest

from envaudit.inspector.plan import Job
from envaudit.inspector.supervisor import Worker

pytestmark = [pytest.mark.logic, pytest.mark.skipif(os.name != "posix", reason="needs a load")]


@pytest.mark.parametrize(("load_per_core", "extensions"), [(1, 0), (5, 2), (100, 4)])
def test_a_loaded_machine_gets_more_time_but_not_for_ever(load_per_core, extensions, monkeypatch):
    monkeypatch.setattr(os, "getloadavg", lambda: [load_per_core * os.cpu_count()] * 3)
    worker = Worker(Job("numpy"), patience=1)
    assert sum(worker.gets_more_time() for _ in range(10)) == extensions
