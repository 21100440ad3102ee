"""Kills, full disks and closed pipes: no partial file, no orphan, no traceback."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

import envaudit as api

from .command import COMMAND, EXAMPLES, envaudit, write
from .environments import BASE, IMAGES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses /proc, /dev/full and resource limits")


def processes_marked(mark):
    found = []
    for environ in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            found += [environ] * (mark.encode() in environ.read_bytes())
    return found


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("workers", [2, 4])
def test_a_kill_at_any_moment_leaves_the_old_file_and_no_process(tmp_path, how, workers):
    write("out.json", "earlier")
    write("spins.py", "import re\ndef forever(): re.match('(a*)*b', 'a' * 99)")  # holds the GIL
    command = [COMMAND, "snapshot", "--python", BASE.build(), "--probe", "spins:forever", "-o", "out.json"]
    mark = f"MARK={tmp_path}"
    process = subprocess.Popen(
        command,
        env=os.environ | {"MARK": str(tmp_path)},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while len(processes_marked(mark)) < workers and process.poll() is None:
        time.sleep(0.01)
    time.sleep(workers - 2)
    process.send_signal(how)
    assert process.communicate()[1] == b""
    deadline = time.monotonic() + 20
    while processes_marked(mark) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not processes_marked(mark)
    assert Path("out.json").read_text() == "earlier" and not list(tmp_path.glob(".envaudit*"))


def test_a_full_disk_keeps_the_old_lock(captured, tmp_path):
    import resource

    old = write("envaudit.lock", captured(IMAGES, command="lock").read_text().replace('"2.31.1"', '"2.0"')).read_text()
    full = {
        "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999)),
        "env": {"PYTHONDONTWRITEBYTECODE": "1"},
    }
    assert "cannot write envaudit.lock" in envaudit("lock", "--python", IMAGES.build(), **full, status=2).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == [old]


def test_output_to_a_full_device_or_a_closed_pipe():
    command = [COMMAND, "diff", *sorted(EXAMPLES.glob("imageio*")), "--format", "json"]
    with open("/dev/full", "w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (2, "envaudit: cannot write the output: No space left on device\n")
    closed = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    closed.stdout.close()
    assert (closed.stderr.read(), closed.wait()) == (b"", 141)


@pytest.mark.parametrize("home", ["/nonexistent", "/proc", None])
def test_a_missing_or_read_only_home_does_not_matter(captured, home):
    envaudit("snapshot", "--python", IMAGES.build(), "-o", "homeless.json", env={"HOME": home}, status=0)
    assert api.diff(captured(IMAGES), "homeless.json").verdict == "identical"


def test_snapshots_under_load_into_one_file_are_whole_and_identical(captured):
    """$ENVAUDIT_TEST_SNAPSHOTS sets how many."""
    first = captured(BASE)
    for _ in range(int(os.environ.get("ENVAUDIT_TEST_SNAPSHOTS", 4)) // 4):
        names = ("shared.json", "shared.json", "third.json", "fourth.json")
        running = [subprocess.Popen([COMMAND, "snapshot", "--python", BASE.build(), "-o", name]) for name in names]
        assert [process.wait() for process in running] == [0] * 4
        assert {api.diff(first, name).verdict for name in names} == {"identical"}
