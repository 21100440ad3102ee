"""Times each command beside its nearest peer, and prints the ratios as a Markdown table.

python -m benchmarks.speed [WORD...]   only the rows that mention one of these words
"""

import os
import sys
import tempfile
from functools import cached_property, partial
from pathlib import Path

from tests.command import COMMAND, ROOT
from tests.environments import (
    BASE,
    DATA_STACK,
    OLD_IMAGEIO,
    REAL_MODELS,
    Environment,
    python_in,
    site_packages,
)

from . import scenarios
from .timing import race, run

STACK_IMPORTS = (
    "torch, numpy, PIL.Image, imageio, scipy, pandas, sklearn, skimage, cv2, tifffile, "
    "tokenizers, yaml"
)
HUGGING_FACE_IMPORTS = "torch, torchvision, numpy, PIL.Image, tokenizers, yaml"


class Bench:
    """An environment and its files, made when first needed. A row gives both sides' seconds."""

    def __init__(self, build):
        self.build = build

    @cached_property
    def python(self):
        return python_in(self.build())

    @cached_property
    def pair(self):
        run(COMMAND, "snapshot", "--python", self.python, "-o", "a.json")
        run(COMMAND, "snapshot", "--python", OLD_IMAGEIO.build(), "-o", "b.json")
        return "a.json", "b.json"

    @cached_property
    def lock(self):
        path = f"{self.python.parent.parent.name}.lock"
        run(COMMAND, "lock", "--python", self.python, "-o", path)
        return path

    def live(self, *arguments):
        return [COMMAND, *arguments, "--python", self.python]

    def module(self, *arguments):
        return [self.python, "-m", *arguments]

    def beside_collect_env(self, command):
        return race(command, self.module("torch.utils.collect_env"))

    def snapshot(self):
        return self.beside_collect_env(self.live("snapshot", "-o", "out"))

    def snapshot_on_one_core(self):
        pinned = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]
        return race(
            [*pinned, *self.live("snapshot", "-o", "out")],
            [*pinned, *self.module("torch.utils.collect_env")],
        )

    def snapshot_beside_importing(self, modules):
        return race(self.live("snapshot", "-o", "out"), [self.python, "-c", f"import {modules}"])

    def facts(self):
        return race(
            self.live("snapshot", "--facts-only", "-o", "out"), self.module("pip", "inspect")
        )

    def diff(self, *options):
        return race([COMMAND, "diff", *self.pair, *options], self.module("pip", "freeze"))

    def diff_recordings(self, script, other):
        for name, python in (("a.run.json", self.python), ("b.run.json", other.build())):
            run(COMMAND, "record", "--python", python, "-o", name, script, statuses=(0, 1))
        return race([COMMAND, "diff", "a.run.json", "b.run.json"], self.module("pip", "freeze"))

    def check(self):
        return self.beside_collect_env(self.live("check", "--lock", self.lock))

    def deep(self, command):
        return self.beside_collect_env(self.live(command, "-o", f"{command}.out"))

    def api_snapshot(self):
        return self.beside_collect_env(api(f"snapshot({str(self.python)!r})"))

    def api_diff(self):
        return race(api(f"diff{self.pair}"), self.module("pip", "freeze"))

    def api_load_and_save(self):
        copy = "import json; json.dump(json.load(open('a.json')), open('out', 'w'))"
        return race(
            api(f"save(envaudit.load({self.pair[0]!r}), 'out')"), [sys.executable, "-c", copy]
        )

    def api_check(self):
        return self.beside_collect_env(
            api(f"check(lock={self.lock!r}, python={str(self.python)!r})")
        )

    def explain(self):
        return race(
            [COMMAND, "explain", "imageio.imread.1bit_grey_png"],
            self.module("pydoc", "imageio.imread"),
        )

    def collect(self):
        each_host = f"for host in a b c d; do {self.python} -m torch.utils.collect_env & done; wait"
        return race(
            self.live("collect", "fleet", "--hosts", "a,b,c,d", "--via", "env HOST={host}"),
            ["sh", "-c", each_host],
            3,
        )

    def export(self):
        ours = [COMMAND, "export", "--lock", self.lock, "--format", "pylock", "-o", "pylock.toml"]
        return race(
            ours,
            self.module("pip", "lock", "--no-deps", "-r", self.pins, "-o", "pylock.pip.toml"),
            3,
        )

    def restore(self):
        by_pip = f"{self.python} -m venv --clear by-pip"
        by_pip += f" && by-pip/bin/pip install --no-deps -r {self.pins}"
        return race([COMMAND, "restore", "--lock", self.lock, "restored"], ["sh", "-c", by_pip], 1)

    @cached_property
    def pins(self):
        Path("pins.txt").write_text(run(*self.module("pip", "freeze")).stdout)
        return "pins.txt"


def api(call):
    return [sys.executable, "-c", f"import envaudit; envaudit.{call}"]


def with_pip(environment):
    """The peers need it."""
    return Environment(f"{environment.pip} pip").build()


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
            (info / "RECORD").write_text(
                f"filler{number}.py,sha256=47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU,0\n"
            )
            (info / "INSTALLER").write_text("pip")
    return folder


def rows():
    """Each is the work, its peer, and a function that times both."""
    small = Bench(partial(with_pip, BASE))
    stack = Bench(partial(with_pip, DATA_STACK))
    hugging_face = Bench(partial(with_pip, REAL_MODELS))
    for name, bench, imports in (
        ("small", small, None),
        ("data stack", stack, STACK_IMPORTS),
        ("Hugging Face", hugging_face, HUGGING_FACE_IMPORTS),
    ):
        yield f"snapshot, {name}", "collect_env", bench.snapshot
        if imports:
            importing = partial(bench.snapshot_beside_importing, imports)
            yield f"snapshot, {name}", "importing the probed libraries", importing
        yield f"check, {name}", "collect_env", bench.check
        yield f"snapshot --facts-only, {name}", "pip inspect", bench.facts
    yield "snapshot --facts-only, 2,000 packages", "pip inspect", Bench(crowded).facts
    yield "diff of two snapshots", "pip freeze", small.diff
    few_shot = partial(small.diff_recordings, ROOT / "examples" / "few_shot.py", OLD_IMAGEIO)
    yield "diff of two recordings, training", "pip freeze", few_shot
    pipeline = partial(stack.diff_recordings, scenarios.WORKLOADS / "pipeline.py", scenarios.OLD)
    yield "diff of two recordings, a pipeline", "pip freeze", pipeline
    yield "snapshot on one core", "collect_env on one core", small.snapshot_on_one_core
    yield "doctor", "collect_env", partial(small.deep, "doctor")
    yield "lock", "collect_env", partial(small.deep, "lock")
    yield "diff --format json", "pip freeze", partial(small.diff, "--format", "json")
    yield "diff --format html", "pip freeze", partial(small.diff, "--format", "html")
    yield "envaudit.snapshot()", "collect_env", small.api_snapshot
    yield "envaudit.diff()", "pip freeze", small.api_diff
    yield "envaudit.load() and save()", "json.load and dump", small.api_load_and_save
    yield "envaudit.check()", "collect_env", small.api_check
    yield "explain", "pydoc", small.explain
    yield "collect, 4 hosts on one machine", "collect_env on each", small.collect
    yield "export", "pip lock", small.export
    yield "restore, with its check", "venv and pip install", small.restore
    recorded = scenarios.recorded_run
    yield (
        "recorded: a pipeline on a million rows",
        "a plain run",
        partial(recorded, DATA_STACK, "pipeline.py"),
    )
    yield (
        "recorded: Hugging Face inference",
        "a plain run",
        partial(recorded, REAL_MODELS, "inference.py"),
    )
    covered = partial(
        recorded, Environment("coverage==7.10.7"), "hot_loop.py", "-m", "coverage", "run"
    )
    yield "recorded: a pure-Python hot loop", "coverage run", covered
    for words, steps in (("over 30 steps", slice(30)), ("in the first three", slice(3))):
        yield (
            f"recorded: a ResNet-18 step, {words}",
            "a plain step",
            partial(scenarios.recorded_steps, steps),
        )
    by_hand = "a second venv by pip, and a run in each"
    yield "try, a short script", by_hand, partial(scenarios.trying, "report.py")
    yield "try, a pipeline on a million rows", by_hand, partial(scenarios.trying, "pipeline.py")
    yield "envaudit.try_upgrade()", by_hand, partial(scenarios.trying, "report.py", by_api=True)
    yield "bisect", "as many trials in fresh environments", scenarios.bisection
    yield "diff of 1,000 machines", "json.load of their files", scenarios.small_fleet
    yield "diff of 10,000 machines", "diff of 1,000", scenarios.large_fleet


def main():
    print("| Work | Beside | Seconds | Peer's | Ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for work, peer, measure in rows():
            if not sys.argv[1:] or any(word in work for word in sys.argv[1:]):
                ours, theirs = measure()
                print(
                    f"| {work} | {peer} | {ours:.2f} | {theirs:.2f} | {ours / theirs:.2f} |",
                    flush=True,
                )
        os.chdir(ROOT)


if __name__ == "__main__":
    main()
