"""Times each command beside its nearest peer, in one run, and prints the ratios as a Markdown table.

python -m benchmarks.speed [WORD...]   only the rows that mention one of these words
"""

import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.command import COMMAND, ROOT
from tests.environments import (
    BASE,
    CONDA_MKL,
    CUDA_BUILD,
    CUDA_TORCH,
    DATA_STACK,
    NEW_IMAGEIO,
    OLD_IMAGEIO,
    REAL_MODELS,
    Environment,
    python_in,
    site_packages,
)

STACK_IMPORTS = (
    "import torch, numpy, PIL.Image, imageio, scipy, pandas, sklearn, skimage, cv2, tifffile, tokenizers, yaml"
)
JSON_LOAD = "import json, pathlib, sys\nfor path in pathlib.Path(sys.argv[1]).iterdir(): json.load(open(path))"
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


def run(*command, statuses=(0,)):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode in statuses, done.stderr
    return done


def seconds(command):
    start = time.perf_counter()
    run(*command, statuses=(0, 1))
    return time.perf_counter() - start


def race(ours, peer, rounds=7):
    """Medians of alternating runs, after one of each to fill the caches."""
    times = [(seconds(ours), seconds(peer)) for _ in range(rounds + 1)][1:]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def with_pip(environment):
    """The peers need it."""
    return (environment if environment.conda else Environment(f"{environment.pip} pip")).build()


def crowded():
    """The small environment among 2,000 made-up packages."""
    folder = Path("crowded").absolute()
    if not folder.exists():
        site = site_packages(Environment(f"{BASE.pip} pip").create(folder))
        for number in range(2000):
            info = site / f"filler{number}-1.0.dist-info"
            info.mkdir()
            (site / f"filler{number}.py").touch()
            (info / "METADATA").write_text(
                f"Metadata-Version: 2.1\nName: filler{number}\nVersion: 1.0\n\n" + "words " * 500
            )
            (info / "RECORD").write_text(f"filler{number}.py,sha256=47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU,0\n")
            (info / "INSTALLER").write_text("pip")
    return folder


def environment_rows(name, build):
    """Each row is (work, peer, a function that times both)."""

    def envaudit(*arguments):
        return [COMMAND, *arguments, "--python", build()]

    def peer(*arguments):
        return [python_in(build()), *arguments]

    def differing():
        run(*envaudit("snapshot", "-o", "a.json"))
        run(COMMAND, "snapshot", "--python", OLD_IMAGEIO.build(), "-o", "b.json")
        return race([COMMAND, "diff", "a.json", "b.json"], peer("-m", "pip", "freeze"))

    def checking():
        Path("envaudit.lock").unlink(missing_ok=True)
        run(*envaudit("lock"))
        return race(envaudit("check"), collect_env(), 3)

    def collect_env():
        return peer("-m", "torch.utils.collect_env")

    snapshot = ["snapshot", "-o", "snapshot.json"]
    if name == "data stack":
        yield (
            f"snapshot, {name}",
            "importing those libraries",
            lambda: race(envaudit(*snapshot), peer("-c", STACK_IMPORTS), 5),
        )
    else:
        yield (
            f"snapshot, {name}",
            "collect_env",
            lambda: race(envaudit(*snapshot), collect_env(), 9 if name == "small" else 5),
        )
    yield (
        f"snapshot --facts-only, {name}",
        "pip inspect",
        lambda: race(envaudit(*snapshot, "--facts-only"), peer("-m", "pip", "inspect")),
    )
    yield f"diff, {name}", "pip freeze", differing
    yield f"check, {name}", "collect_env", checking
    if name == "small":
        api = f"import envaudit; envaudit.snapshot({str(build())!r})"
        yield "envaudit.snapshot(), small", "collect_env", lambda: race([sys.executable, "-c", api], collect_env(), 5)
        for command in ("doctor", "lock"):
            yield (
                f"{command}, small",
                "collect_env",
                lambda command=command: race(envaudit(command, "-o", f"{command}.out"), collect_env(), 3),
            )


def recorded_step():
    Path("train.py").write_text(TRAINING)
    python = python_in(REAL_MODELS.build())
    outputs = (
        run(COMMAND, "record", "--python", python, "--steps", "9", "-o", "train.json", "train.py"),
        run(python, "train.py"),
    )
    return [statistics.mean(map(float, done.stdout.split()[1:])) for done in outputs]


def bisection():
    """The peer runs the same trials, each in an environment that uv makes afresh, with its cache warm."""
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
        folder = Environment(" ".join(map("==".join, pins.items()))).create(Path(f"trial{number}").absolute())
        run(python_in(folder), "until_read.py")
    return ours, time.perf_counter() - start


def made_up_fleet(size):
    """Three kinds of rounding, facts that all differ, and one machine in a hundred with another imageio."""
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
            run("env", *setting.split(), COMMAND, "snapshot", "--python", environment.build()).stdout
            for environment, setting in variants
        ]
        for number, text in enumerate(random.Random(0).choices(texts, [33, 33, 33, 1], k=size)):
            (folder / f"node{number:05}.json").write_text(text.replace('"kernel":"', f'"kernel":"{number}.', 1))
    return folder


def large_fleet():
    large, small = ([COMMAND, "diff", made_up_fleet(size)] for size in (10_000, 1000))
    times = race(large, small, 3)
    usage = os.wait4(subprocess.Popen(large, stdout=subprocess.DEVNULL).pid, 0)[2]
    print(f"10,000 machines took {usage.ru_maxrss >> 10} MB of memory", file=sys.stderr)
    return times


def rows():
    builds = {
        "small": BASE,
        "data stack": DATA_STACK,
        "conda": CONDA_MKL,
        "CUDA build": CUDA_TORCH,
        "with torchvision": CUDA_BUILD,
    }
    for name, environment in builds.items():
        yield from environment_rows(name, lambda environment=environment: with_pip(environment))
    yield from environment_rows("2,000 packages", crowded)
    yield "a recorded ResNet-18 step", "a plain step", recorded_step
    yield "bisect", "the same trials in fresh environments", bisection
    yield (
        "diff of 1,000 machines",
        "json.load of their files",
        lambda: race([COMMAND, "diff", made_up_fleet(1000)], [sys.executable, "-c", JSON_LOAD, made_up_fleet(1000)], 3),
    )
    yield "diff of 10,000 machines", "diff of 1,000", large_fleet


def main():
    print("| Work | Beside | Seconds | Peer's | Ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for work, peer, measure in rows():
            if not sys.argv[1:] or any(word in work for word in sys.argv[1:]):
                ours, theirs = measure()
                print(f"| {work} | {peer} | {ours:.2f} | {theirs:.2f} | {ours / theirs:.2f} |", flush=True)
        os.chdir(ROOT)


if __name__ == "__main__":
    main()
