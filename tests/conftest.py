import functools
import hashlib
import os
import shutil
import subprocess
import sys
import time

import pytest
from filelock import FileLock

from .command import STAND_INS, envaudit
from .environments import Unavailable

# Tests share the cores. If idle threads spin, two runs of torch side by side take 30 times as long.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """Outside CI, skips a test that needs a tool which this machine lacks."""
    try:
        return (yield)
    except Unavailable as error:
        if os.environ.get("ENVAUDIT_TEST_EVERYTHING"):
            raise
        pytest.skip(str(error))


pytest_runtest_setup = pytest_runtest_call  # a fixture may be what needs it


def pytest_collection_modifyitems(items):
    """Put the slow tests last, in case time runs out."""
    items.sort(key=lambda item: bool(item.get_closest_marker("slow")))


@pytest.fixture(autouse=True)
def in_time(request):
    """On a machine too slow for them all, skips the tests that there is no time left for."""
    if time.time() > float(os.environ.get("ENVAUDIT_TEST_DEADLINE", "inf")):
        pytest.skip(f"out of time: {request.node.name}")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    """One for the whole run, across xdist's workers."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


@pytest.fixture(scope="session")
def captured(shared_folder):
    """`captured(environment, *options, **variables)` is a fingerprint file, taken once in a run."""

    def capture(environment, *options, command="snapshot", **variables):
        key = hashlib.sha256(repr((environment, options, command, variables)).encode()).hexdigest()[
            :8
        ]
        path = shared_folder / f"{key}.json"
        with FileLock(f"{path}.lock"):
            if not path.exists():
                envaudit(
                    command,
                    "--python",
                    environment.build(),
                    *options,
                    "-o",
                    path,
                    env=variables,
                    status=0,
                )
        return path

    return capture


@pytest.fixture(scope="session")
def nvml(tmp_path_factory):
    """`nvml(driver=..., cuda=...)` gives the variables under which a stand-in answers so."""

    @functools.cache
    def library_folder():
        if sys.platform != "linux" or not shutil.which("cc"):
            raise Unavailable("the stand-in NVML needs Linux and a C compiler")
        if shutil.which("nvidia-smi"):
            pytest.skip("this machine has a real driver")
        folder = tmp_path_factory.mktemp("nvml")
        subprocess.run(
            ["cc", "-shared", "-fPIC", "-o", folder / "libnvidia-ml.so.1", STAND_INS / "nvml.c"],
            check=True,
        )
        return str(folder)

    return lambda **answers: {
        "LD_LIBRARY_PATH": library_folder(),
        **{f"STAND_IN_{k.upper()}": v for k, v in answers.items()},
    }
