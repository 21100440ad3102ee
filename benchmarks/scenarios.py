"""The work that needs a scene set first. Each function returns our seconds and the peer's."""

import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from tests.command import COMMAND, ROOT
from tests.environments import NEW_IMAGEIO, OLD_IMAGEIO, REAL_MODELS, Environment, python_in

from .timing import race, run, seconds

JSON_LOAD = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).iterdir(): json.load(open(path))
"""
TRAINING = """
import sys, time, timm, torch
torch.manual_seed(0)
model, images = timm.create_model("resnet18"), torch.randn(8, 3, 224, 224)
optimizer = torch.optim.Adam(model.parameters())
for step in range(8):
    start = time.perf_counter()
    optimizer.zero_grad()
    torch.nn.functional.cross_entropy(model(images), torch.arange(8)).backward()
    optimizer.step()
    print(time.perf_counter() - start)
"""


def recorded_step():
    Path("train.py").write_text(TRAINING)
    python = python_in(REAL_MODELS.build())
    outputs = (
        run(COMMAND, "record", "--python", python, "--steps", "9", "-o", "train.json", "train.py"),
        run(python, "train.py"),
    )
    return [statistics.mean(map(float, done.stdout.split()[1:])) for done in outputs]


def bisection():
    """The peer runs the same trials, each in an environment that uv makes from its warm cache."""
    script = shutil.copy(ROOT / "examples" / "few_shot.py", ".")
    for name, environment in (("good", OLD_IMAGEIO), ("bad", NEW_IMAGEIO)):
        run(COMMAND, "record", "--python", environment.build(), "-o", f"{name}.json", script)
    bisect = [COMMAND, "bisect", "good.json", "bad.json", "--python", NEW_IMAGEIO.build(), "--yes"]
    trials = re.findall(r"left\] (.*): \w+", run(*bisect).stderr)
    ours, start = seconds(bisect), time.perf_counter()
    Path("until_read.py").write_text(Path(script).read_text().partition("optimizer =")[0])
    for number, trial in enumerate(trials):
        pins = dict(pin.split("==") for pin in NEW_IMAGEIO.pip.split()) | dict(
            re.findall(r"([\w-]+) (\d[\w.]*)", trial)
        )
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
