"""Kills, full disks and closed pipes: no partial file, no orphan, no traceback."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import envaudit as api
from envaudit.fingerprint.files import this_platform
from tests.command import COMMAND, EXAMPLES, envaudit, read, write
from tests.environments import BARE, BASE, IMAGES, NEW_IMAGEIO, OLD_IMAGEIO
from tests.processes import started, until

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="uses /proc, /dev/full and resource limits"
)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("workers", [2, 4])
def test_a_kill_at_any_moment_leaves_the_old_file_and_no_process(tmp_path, how, workers):
    write("out.json", "earlier")
    write("spins.py", "import re\ndef forever(): re.match('(a*)*b', 'a' * 99)")  # holds the GIL
    process, family = started(
        "snapshot", "--python", BASE.build(), "--probe", "spins:forever", "-o", "out.json"
    )
    until(lambda: len(family()) >= workers)
    time.sleep(workers - 2)
    process.send_signal(how)
    assert process.communicate()[1] == b""
    until(lambda: not family())
    assert Path("out.json").read_text() == "earlier" and not list(tmp_path.glob(".envaudit*"))


INTERRUPTED_IMPORT = """
import signal, sys, time
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would ignore it
class Dropped:
    def __del__(self): signal.raise_signal(signal.SIGINT)
def in_a_finaliser():
    Dropped()
    time.sleep(30)
def as_another_error():
    try: signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt: raise ImportError("as a compiled module may")
class Finder:
    def find_spec(self, name, *rest):
        if name == "msgspec": {}()
sys.meta_path.insert(0, Finder())
"""


@pytest.mark.parametrize("how", ["in_a_finaliser", "as_another_error"])
def test_an_interrupt_inside_an_import_ends_quietly(tmp_path, how):
    write("sitecustomize.py", INTERRUPTED_IMPORT.format(how))
    done = envaudit("diff", *EXAMPLES.glob("imageio*"), env={"PYTHONPATH": tmp_path}, status=130)
    assert done.stdout == done.stderr == ""


WAITS = "import time; open('waiting', 'w'); time.sleep(999)"


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_recorded_script_ends_with_envaudit(tmp_path, how):
    write("waits.py", WAITS)
    process, family = started(
        "record", "--python", BARE.build(), "-o", "out.json", "waits.py", TMPDIR=tmp_path
    )
    until(Path("waiting").exists)
    process.send_signal(how)
    until(lambda: not family())
    assert Path("out.json").exists() == (how != signal.SIGKILL)


@pytest.mark.slow
def test_a_terminated_bisection_leaves_no_trial_and_no_overlay(captured, tmp_path):
    pair = captured(OLD_IMAGEIO), captured(NEW_IMAGEIO)
    command = [
        "bisect",
        *pair,
        "--python",
        NEW_IMAGEIO.build(),
        "--yes",
        "--",
        "python",
        "-c",
        WAITS,
    ]
    process, family = started(*command, TMPDIR=tmp_path)
    until(Path("waiting").exists)
    assert list(tmp_path.glob("envaudit-*"))
    process.terminate()
    assert process.wait() == 143 and not list(tmp_path.glob("envaudit-*"))
    until(lambda: not family())


def test_an_interrupted_collection_waits_for_no_host_and_passes_none():
    write("waits.py", "import sys; open('waiting', 'w'); sys.stdin.read()")
    process, family = started(
        "collect", "fleet", "--hosts", "a,b", "--via", f"{sys.executable} waits.py"
    )
    until(Path("waiting").exists)
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130
    until(lambda: not family())
    assert "had not finished" in envaudit("diff", "fleet", status=3).stdout


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_restore_loses_no_environment(captured, tmp_path, how):
    lock = captured(IMAGES, command="lock")
    envaudit("restore", "--lock", lock, "env", status=0)
    write("env/proof", "")
    write("conda.lock", lock.read_text().replace('"installer":"pip"', '"installer":"conda"'))
    installer = write(
        "bin/micromamba", f"#!{sys.executable}\n{WAITS.replace('999', '3')}; raise SystemExit(1)"
    )
    installer.chmod(0o755)
    path = f"{tmp_path / 'bin'}:{os.defpath}"
    process, family = started("restore", "--lock", "conda.lock", "env", PATH=path)
    until(Path("waiting").exists)
    process.send_signal(how)
    until(lambda: not family())
    assert Path("env/proof").exists() == (how == signal.SIGTERM)
    write("env/saved since", "")
    envaudit("restore", "--lock", "conda.lock", "env", env={"PATH": path}, status=3)
    assert Path("env/proof").exists() and Path("env/saved since").exists()


def test_a_full_disk_keeps_the_old_lock(captured, tmp_path):
    import resource

    old = write(
        "envaudit.lock", captured(IMAGES, command="lock").read_text().replace('"2.31.1"', '"2.0"')
    ).read_text()
    full = {
        "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999)),
        "env": {"PYTHONDONTWRITEBYTECODE": "1"},
    }
    assert (
        "cannot write envaudit.lock"
        in envaudit("lock", "--python", IMAGES.build(), **full, status=2).stderr
    )
    assert [path.read_text() for path in tmp_path.iterdir()] == [old]


def test_output_to_a_full_device_or_a_closed_pipe():
    command = [COMMAND, "diff", *sorted(EXAMPLES.glob("imageio*")), "--format", "json"]
    with open("/dev/full", "w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (
        2,
        "envaudit: cannot write the output: No space left on device; name a file with -o\n",
    )
    closed = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    closed.stdout.close()
    assert (closed.stderr.read(), closed.wait()) == (b"", 141)


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("snapshot --facts-only -o out.json 2>/dev/full && test -s out.json", 0),
        ("snapshot --facts-only -o out.json <&- >&- 2>&- && test -s out.json", 0),
        ("doctor missing.json 2>/dev/full", 2),
        ("explain drift >&-", 0),
        ("explain drift >/dev/full", 2),
        ("--version >/dev/full", 2),
    ],
)
def test_a_full_or_closed_stream_is_never_taken_for_a_finding(line, status):
    done = subprocess.run(f"{COMMAND} {line}", shell=True, capture_output=True, text=True)
    assert done.returncode == status and "Traceback" not in done.stderr


def test_paths_that_are_no_valid_text(captured):
    odd = "caf\udce9"
    shutil.copytree(IMAGES.build(), odd, symlinks=True)
    write(f"{odd}.py", "import numpy; numpy.loadtxt(['1'])")
    envaudit("check", "--python", odd, "--lock", captured(IMAGES, command="lock"), status=0)
    envaudit("record", "--python", odd, "-o", f"{odd}.json", f"{odd}.py", status=0)
    assert api.load(f"{odd}.json").recording.trace.sources[0].file == "caf?.py"
    assert "caf\ufffd" in envaudit("diff", f"{odd}.json", captured(IMAGES), status=0).stdout


@pytest.mark.parametrize("home", ["/nonexistent", "/proc", None])
def test_a_missing_or_read_only_home_does_not_matter(captured, home):
    envaudit(
        "snapshot", "--python", IMAGES.build(), "-o", "homeless.json", env={"HOME": home}, status=0
    )
    assert api.diff(captured(IMAGES), "homeless.json").verdict == "identical"


@pytest.mark.slow
def test_snapshots_under_load_into_one_file_are_whole_and_identical(captured):
    """$ENVAUDIT_TEST_SNAPSHOTS sets how many."""
    first = captured(BASE)
    for _ in range(int(os.environ.get("ENVAUDIT_TEST_SNAPSHOTS", 4)) // 4):
        names = ("shared.json", "shared.json", "third.json", "fourth.json")
        running = [
            subprocess.Popen([COMMAND, "snapshot", "--python", BASE.build(), "-o", name])
            for name in names
        ]
        assert [process.wait() for process in running] == [0] * 4
        assert {api.diff(first, name).verdict for name in names} == {"identical"}


@pytest.mark.skipif(os.name != "posix", reason="needs a shell")
def test_an_installer_that_fails_silently_is_named(tmp_path):
    shutil.copy(EXAMPLES / "torch-conda-mkl.json", "made-up.json")
    lock = {
        "envaudit": 2,
        "pinned_by": "lock",
        "platforms": {this_platform(): read("made-up.json")},
    }
    write("envaudit.lock", lock)
    write("bin/micromamba", "#!/bin/sh\nexit 7").chmod(0o755)
    done = envaudit(
        "restore", "env", env={"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}, status=3
    )
    assert "micromamba failed with status 7" in done.stderr
