"""No command loses a file of the user's, or leaves a process behind."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from tests.command import COMMAND, EXAMPLES, envaudit, read, report, write
from tests.environments import (
    BARE,
    BASE,
    IMAGES,
    NEW_IMAGEIO,
    OLD_IMAGEIO,
    TORCH,
    Environment,
    python_in,
)
from tests.processes import started, until

on_linux = pytest.mark.skipif(
    sys.platform != "linux", reason="needs Linux's signals, /dev or /proc"
)
OLD, NEW = sorted(EXAMPLES.glob("imageio*"))
WRITERS = Environment(
    f"{TORCH} numpy==2.4.6 safetensors packaging h5py opencv-python-headless pyarrow polars"
    " joblib xgboost-cpu lightgbm"
)
STEPS = """
model = torch.nn.Linear(2, 2)
while True:
    model(torch.ones(2))
"""
# Each file, and a statement that spoils it.
WRITES = {
    "metrics.csv": "open(path, 'w').close()",
    "log.txt": "print('more', file=open(path, 'a'), flush=True)",
    "cut.txt": "os.truncate(path, 1)",
    "removed.txt": "os.remove(path)",
    "renamed.txt": "os.rename(path, 'elsewhere.txt')",
    "replaced.txt": "pathlib.Path('draft').write_text('new'); pathlib.Path('draft').replace(path)",
    "runs/first/deep.txt": "shutil.rmtree('runs')",
    "moved/inside.txt": "shutil.move('moved', 'there')",
    "../outside.txt": "pathlib.Path(path).write_text('new')",
    "program.txt": "subprocess.run([sys.executable, '-c', f'open({path!r}, chr(119))'],"
    " env=dict(os.environ))",
    "shell.txt": 'os.system(f\'{sys.executable} -c \\"import os, sys; os.remove(sys.argv[1])\\"'
    " {path}')",
    "thread.txt": "thread = threading.Thread(target=open, args=(path, 'w'));"
    " thread.start(); thread.join()",
}
NATIVE_WRITES = {
    "array.npy": "numpy.save(path, ones)",
    "raw.bin": "ones.tofile(path)",
    "mapped.bin": "numpy.memmap(path)[:] = 0",
    "best.pt": "torch.save(torch.ones(2), path)",
    "old.pt": "torch.save(torch.ones(2), path, _use_new_zipfile_serialization=False)",
    "traced.pt": "torch.jit.trace(torch.nn.ReLU(), torch.ones(2)).save(path)",
    "function.pt": "torch.jit.save(torch.jit.trace(lambda x: x + 1, torch.ones(2)), path)",
    "model.safetensors": "import safetensors.torch;"
    " safetensors.torch.save_file({'w': torch.ones(2)}, path)",
    "data.h5": "import h5py; h5py.File(path, 'w').close()",
    "image.png": "import cv2; cv2.imwrite(path, ones.astype('uint8'))",
    "arrow.parquet": "import pyarrow.parquet as pq, pyarrow; table = pyarrow.table({'a': [1]});"
    " pq.write_table(table, path)",
    "arrow.feather": "import pyarrow.feather; pyarrow.feather.write_feather(table, path)",
    "arrow.csv": "import pyarrow.csv; pyarrow.csv.write_csv(table, path)",
    "polars.csv": "import polars; frame = polars.DataFrame({'a': [1]}); frame.write_csv(path)",
    "polars.parquet": "frame.write_parquet(path)",
    "lazy.csv": "frame.lazy().sink_csv(path)",
    "lazy.parquet": "frame.lazy().sink_parquet(path)",
    "xgboost.json": "import xgboost;"
    " xgboost.train({}, xgboost.DMatrix(ones, [0, 1])).save_model(path)",
    "lightgbm.txt": "import lightgbm;"
    " lightgbm.train({}, lightgbm.Dataset(ones, [0, 1]), 1).save_model(path)",
    "spawned.txt": "context = multiprocessing.get_context('spawn');"
    " worker = context.Process(target=os.remove, args=(path,));"
    " worker.start(); worker.join()",
    "joblib.txt": "import joblib; joblib.Parallel(2)([joblib.delayed(os.remove)(path)])",
}


def spoiling(writes, before="", after=""):
    """Write the files and a script that spoils each. Give a function that lists the spoilt."""
    lines = ["import multiprocessing, os, pathlib, shutil, subprocess, sys, threading", before]
    for path, statement in writes.items():
        write(path, f"precious {path}")
        lines.append(f"path = {path!r}; {statement}")
    body = "\n".join([*lines, after]).replace("\n", "\n    ")
    write("train.py", f"if __name__ == '__main__':\n    {body}")
    return lambda: [
        p
        for p in writes
        if not os.path.exists(p) or Path(p).read_bytes() != f"precious {p}".encode()
    ]


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")


@pytest.mark.slow
def test_a_run_that_is_cut_short_leaves_the_files_as_they_were(project):
    writes = WRITES | NATIVE_WRITES
    spoilt = spoiling(writes, "import numpy, torch; ones = numpy.ones((2, 2))", STEPS)
    modified = os.stat("best.pt").st_mtime_ns
    done = envaudit("record", "--steps=3", "--python", WRITERS.build(), "train.py", status=0)
    assert spoilt() == [] and os.stat("best.pt").st_mtime_ns == modified
    assert "put back as it was" in done.stderr and "stopped the script" in done.stderr


def test_what_the_run_itself_made_and_removed_stays_away(tmp_path):
    script = "import os, tempfile, torch\n"
    script += "with tempfile.TemporaryDirectory(dir='.') as draft: os.mkdir(draft + '/in')"
    done = envaudit(
        "record", "--steps=3", "--python", BASE.build(), write("train.py", script + STEPS), status=0
    )
    assert "put back" not in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["recording.json", "train.py"]


def test_a_run_that_ends_by_itself_keeps_what_it_wrote(project):
    spoilt = spoiling(WRITES)
    assert (
        "put back" not in envaudit("record", "--python", BARE.build(), "train.py", status=0).stderr
    )
    assert spoilt() == list(WRITES)


@on_linux
@pytest.mark.parametrize(("python", "how"), [("3.7", signal.SIGTERM), ("3.11", signal.SIGINT)])
def test_an_interrupted_run_leaves_the_files_as_they_were(project, tmp_path, python, how):
    spoilt = spoiling(WRITES, after="import time; open('waiting', 'w'); time.sleep(999)")
    process, _ = started(
        "record", "--python", Environment(python=python).build(), "train.py", TMPDIR=tmp_path
    )
    until(Path("waiting").exists)
    assert spoilt() == list(WRITES)
    process.send_signal(how)
    assert process.wait() == 128 + how and spoilt() == []
    assert not list(tmp_path.glob("envaudit-*"))


def test_a_program_that_the_script_starts_sees_no_hook(tmp_path):
    write("hook/sitecustomize.py", "MINE = 1")
    write(
        "child.py",
        "import os, sys\n"
        "print(sys.path, os.environ['PYTHONPATH'], sys.modules['sitecustomize'].MINE)",
    )
    write(
        "train.py",
        "import subprocess, sys\nsubprocess.run([sys.executable, 'child.py'], check=True)",
    )
    variables = {"PYTHONPATH": str(tmp_path / "hook")}
    plain = subprocess.check_output(
        [python_in(BARE.build()), "train.py"], env=os.environ | variables, text=True
    )
    assert (
        envaudit("record", "--python", BARE.build(), "train.py", env=variables, status=0).stdout
        == plain
    )


@on_linux
def test_links_and_databases_are_put_back():
    write("epoch9.pt", "nine")
    os.symlink("epoch9.pt", "latest.pt")
    os.link("epoch9.pt", "best.pt")
    with closing(sqlite3.connect("runs.db")) as database:
        database.executescript(
            "pragma journal_mode=wal; create table runs(loss); insert into runs values (0.5)"
        )
    spoils = """import os, sqlite3, torch
open("best.pt", "w").close(); os.remove("latest.pt"); os.symlink("epoch0.pt", "latest.pt")
database = sqlite3.connect("runs.db"); database.executescript("delete from runs")"""
    envaudit(
        "record", "--steps=3", "--python", BASE.build(), write("train.py", spoils + STEPS), status=0
    )
    assert (os.readlink("latest.pt"), Path("latest.pt").read_text()) == ("epoch9.pt", "nine")
    with closing(sqlite3.connect("runs.db")) as database:
        assert database.execute("select loss from runs").fetchall() == [(0.5,)]


@on_linux
@pytest.mark.parametrize("first_to_end", [0, 1])
def test_two_runs_at_once_put_back_the_true_original_and_take_two_names(tmp_path, first_to_end):
    write("best.pt", "precious")
    script = "import sys, time\nlog = open('best.pt', 'w')\nopen(sys.argv[1], 'w')\ntime.sleep(999)"
    runs = []
    for name in ("first", "second"):
        runs.append(
            started(
                "record", "--python", BARE.build(), write("train.py", script), name, TMPDIR=tmp_path
            )[0]
        )
        until(Path(name).exists)
    for process in (runs[first_to_end], runs[1 - first_to_end]):
        process.terminate()
        assert b"could not" not in process.communicate()[1]
    assert Path("best.pt").read_text() == "precious"
    assert sorted(path.name for path in tmp_path.glob("*.json")) == [
        "recording-2.json",
        "recording.json",
    ]


@pytest.mark.slow
@on_linux
def test_a_file_that_another_program_is_writing_is_left_to_it(tmp_path):
    script = write("train.py", "import torch\nopen('shared.log', 'w').close()" + STEPS)
    for _ in range(
        2
    ):  # the copy that the first run leaves must not pass for a run that still goes on
        with open(write("shared.log", "earlier\n"), "a") as log:
            done = envaudit(
                "record",
                "--steps=3",
                "--python",
                BASE.build(),
                script,
                env={"TMPDIR": tmp_path},
                status=0,
            )
            log.write("later\n")
        kept = done.stderr.partition("it is kept as ")[2].splitlines()[0]
        assert (Path(kept).read_text(), Path("shared.log").read_text()) == ("earlier\n", "later\n")


@on_linux
def test_a_file_that_cannot_be_copied_is_not_written_to():
    import resource

    write("best.pt", "x" * 3_000_000)
    small_disk = {
        "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000))
    }
    script = write("train.py", "open('best.pt', 'w')")
    assert (
        "TMPDIR"
        in envaudit("record", "--python", BARE.build(), script, **small_disk, status=3).stderr
    )
    assert os.path.getsize("best.pt") == 3_000_000


STARTS_CHILDREN = """
import subprocess
for options in ({}, {"start_new_session": True}, {"env": {}}):
    stubborn = "trap '' TERM; sleep 999 & echo $! >> pids; wait"
    child = subprocess.Popen(["sh", "-c", stubborn], **options)
    print(child.pid, file=open("pids", "a"), flush=True)
subprocess.run("env -i setsid sleep 999 & echo $! >> pids", shell=True)
while len(open("pids").readlines()) < 7: pass
"""


def survivors():
    pids = list(map(int, Path("pids").read_text().split()))
    alive = [
        process
        for process in psutil.process_iter()
        if process.pid in pids and process.status() != "zombie"
    ]
    for process in alive:
        process.kill()
    return alive


@pytest.mark.slow
@on_linux
def test_a_run_that_is_cut_short_leaves_no_process():
    script = write("train.py", STARTS_CHILDREN + "import torch" + STEPS)
    assert started("record", "--steps=3", "--python", BASE.build(), script)[0].wait() == 0
    assert survivors() == []


@on_linux
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_bisection_leaves_no_process(captured, how):
    pair = captured(OLD_IMAGEIO), captured(NEW_IMAGEIO)
    code = STARTS_CHILDREN + "open('waiting', 'w'); child.wait()"
    process, family = started(
        "bisect", *pair, "--python", NEW_IMAGEIO.build(), "--yes", "--", "python", "-c", code
    )
    until(Path("waiting").exists)
    process.send_signal(how)
    assert process.wait() == 128 + how and survivors() == [] and not family()


def test_the_trials_of_a_bisection_leave_the_files_as_they_were():
    older = Environment("numpy==1.26.4 pillow==9.5.0 imageio==2.27.0")
    script = "import imageio, PIL.Image\nopen('metrics.csv', 'w')\n"
    script += "PIL.Image.new('1', (16, 16), 1).save('a.png')\n"
    write("train.py", script + "imageio.imread('a.png')")
    for name, environment in (("good", older), ("bad", IMAGES)):
        envaudit(
            "record", "--python", environment.build(), "-o", f"{name}.json", "train.py", status=0
        )
    write("metrics.csv", "precious")
    (culprit,) = report(
        "bisect", "good.json", "bad.json", "--python", IMAGES.build(), "--yes", status=0
    )["culprits"]
    assert (culprit["first_bad"], Path("metrics.csv").read_text()) == ("2.28.0", "precious")


@pytest.mark.parametrize(
    "line",
    [
        "diff fleet -o fleet/g3.json",
        "check fleet -o fleet/g3.json",
        "record -o train.py -m train",
        "record -o data.csv train.py --data=data.csv",
        "snapshot --probe train:probe -o train.py",
        "snapshot --facts-only -o envaudit.yaml",
        "check --propose-waivers -o envaudit.yaml",
        "restore env -o envaudit.yaml",
        "bisect fleet/g1.json fleet/g3.json -o data.csv -- python train.py data.csv",
        "collect . --hosts settings --via env",
    ],
)
def test_no_output_replaces_an_input(captured, tmp_path, line):
    shutil.copy(captured(IMAGES, command="lock"), "envaudit.lock")
    for name in ("g1", "g2", "g3"):
        write(f"fleet/{name}.json", NEW.read_text())
    for name in ("train.py", "data.csv", "envaudit.yaml", "settings.json"):
        write(name, "# precious")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    assert "would lose it" in envaudit(*line.split(), status=2).stderr
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_a_recording_does_not_replace_a_file_that_the_script_read():
    write("config.json", "precious")
    script = write("train.py", "open('config.json').read()")
    envaudit("record", "--python", BARE.build(), "-o", "config.json", script, status=2)
    assert Path("config.json").read_text() == "precious" and read("recording.json")["recording"]


@on_linux
@pytest.mark.parametrize("stream", ["/dev/stdout >>", "/dev/stderr 2>>", "/dev/fd/7 7>>"])
def test_a_stream_is_added_to(stream):
    write("log", "earlier\n")
    write("empty.py", "")
    subprocess.run(f"{COMMAND} diff {OLD} {NEW} -o {stream} log", shell=True)
    subprocess.run(
        f"{COMMAND} record --python {python_in(BARE.build())} -o {stream} log empty.py", shell=True
    )
    text = Path("log").read_text()
    assert text.startswith("earlier\ndrift:") and '"recording"' in text
