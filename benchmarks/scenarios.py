"""The work that needs a scene set first. Each function returns our seconds and the peer's."""

import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

from tests.command import COMMAND, ROOT
from tests.environments import NEW_IMAGEIO, OLD_IMAGEIO, REAL_MODELS, Environment, python_in

from .timing import race, run, seconds

JSON_LOAD = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).iterdir(): json.load(open(path))
"""
TRY = """
import sys, envaudit
envaudit.try_upgrade("pandas==2.3.3", python=sys.argv[1], workload=sys.argv[2:])
"""
OLD = Environment("numpy==2.2.6 pandas==2.3.2 scikit-learn==1.7.2")
WORKLOADS = ROOT / "benchmarks" / "workloads"
# `record` as the command runs it, but without the snapshot that comes first.
RECORD = """
import sys, msgspec
from envaudit.capture.recording import record
with open("run.json", "wb") as file:
    file.write(msgspec.json.encode(record(sys.argv[1], sys.argv[2:]).recording))
"""


def recorded_run(environment, script, *peer):
    """Time a whole run. The peer is the plain run, unless a module is named to run it."""
    python, path = python_in(environment.build()), WORKLOADS / script
    times = race([sys.executable, "-c", RECORD, python, path], [python, *peer, path], rounds=3)
    print(f"{script}: {os.path.getsize('run.json'):,} bytes", file=sys.stderr)
    return times


def recorded_steps(steps):
    """Return the mean time of those steps of a ResNet-18, recorded and plain."""
    return [statistics.mean(times[steps]) for times in _seconds_of_each_step()]


@cache
def _seconds_of_each_step():
    python, path = python_in(REAL_MODELS.build()), WORKLOADS / "resnet.py"
    runs = run(sys.executable, "-c", RECORD, python, path), run(python, path)
    print(f"resnet.py: {os.path.getsize('run.json'):,} bytes", file=sys.stderr)
    return [list(map(float, done.stdout.split())) for done in runs]


def trying(script, by_api=False):
    """The peer builds the second environment with venv and pip, and runs the script in both."""
    python, path = python_in(OLD.build()), WORKLOADS / script
    ours = [COMMAND, "try", "pandas==2.3.3", "--python", python, "--yes", "--", path]
    if by_api:
        ours = [sys.executable, "-c", TRY, python, path]
    pins = OLD.pip.replace("2.3.2", "2.3.3")
    by_hand = f"{python} -m venv --clear new && new/bin/pip install {pins}"
    return race(ours, ["sh", "-c", f"{by_hand} && {python} {path} && new/bin/python {path}"], 1)


def bisection():
    """The peer runs as many trials, each in a new environment from uv's cache, with bytecode."""
    script = shutil.copy(ROOT / "examples" / "few_shot.py", ".")
    for name, environment in (("good", OLD_IMAGEIO), ("bad", NEW_IMAGEIO)):
        run(
            COMMAND,
            "record",
            "--python",
            environment.build(),
            "-o",
            f"{name}.json",
            script,
            statuses=(0, 1),
        )
    bisect = [COMMAND, "bisect", "good.json", "bad.json", "--python", NEW_IMAGEIO.build(), "--yes"]
    trials = re.findall(r"left\] (.*): \w+", run(*bisect).stderr)
    ours, start = seconds(bisect), time.perf_counter()
    Path("until_read.py").write_text(Path(script).read_text().partition("optimizer =")[0])
    for number, trial in enumerate(trials):
        # A trial that names only some of its swaps has the rest of the good side too.
        rest = OLD_IMAGEIO if trial.endswith(" more") else NEW_IMAGEIO
        pins = dict(pin.split("==") for pin in rest.pip.split())
        pins |= dict(re.findall(r"([\w-]+) (\d+\.[\w.]*)", trial))
        folder = Environment(" ".join(map("==".join, pins.items()))).create(
            Path(f"trial{number}").absolute()
        )
        run(python_in(folder), "until_read.py")
    return ours, time.perf_counter() - start


def made_up_fleet(size):
    """Three kinds of rounding, facts that all differ, and another imageio on one in a hundred."""
    folder = Path(f"fleet{size}")
    if not folder.exists():
        folder.mkdir()
        variants = [
            (NEW_IMAGEIO, "OMP_NUM_THREADS=1"),
            (NEW_IMAGEIO, "ATEN_CPU_CAPABILITY=default"),
            (NEW_IMAGEIO, "MKL_CBWR=COMPATIBLE"),
            (OLD_IMAGEIO, ""),
        ]
        texts = [
            run(
                "env", *setting.split(), COMMAND, "snapshot", "--python", environment.build()
            ).stdout
            for environment, setting in variants
        ]
        for number, text in enumerate(random.Random(0).choices(texts, [33, 33, 33, 1], k=size)):
            (folder / f"node{number:05}.json").write_text(
                text.replace('"kernel":"', f'"kernel":"{number}.', 1)
            )
    return folder


def small_fleet():
    return race(
        [COMMAND, "diff", made_up_fleet(1000)],
        [sys.executable, "-c", JSON_LOAD, made_up_fleet(1000)],
        3,
    )


def large_fleet():
    large, small = ([COMMAND, "diff", made_up_fleet(size)] for size in (10_000, 1000))
    times = race(large, small, 3)
    usage = os.wait4(subprocess.Popen(large, stdout=subprocess.DEVNULL).pid, 0)[2]
    print(f"10,000 machines took {usage.ru_maxrss >> 10} MB of memory", file=sys.stderr)
    return times
