"""The user's code is followed however it starts, and wherever it runs."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.command import envaudit, findings, read, report, suspects, write
from tests.environments import BARE, BASE, Environment, python_in, uv
from tests.tracing.runs import RAPIDFUZZ, SCORE, errors, marked, recorded

WORK = f"""{SCORE}
def score(word):
    return fuzz.WRatio(word, word.lower())  # root
WORDS = ["one", "two", "Three", "four", "FIVE", "six"]
"""
STARTS = {
    "threads": "with futures.ThreadPoolExecutor(3) as pool: print(list(pool.map(score, WORDS)))",
    "as completed": "with futures.ThreadPoolExecutor(3) as pool: print([each.result() for each in"
    " futures.as_completed([pool.submit(score, word) for word in WORDS])])",
    "fork": "with mp.get_context('fork').Pool(2) as pool: print(pool.map(score, WORDS, 1))",
    "spawn": "with mp.get_context('spawn').Pool(2) as pool: print(pool.map(score, WORDS, 1))",
    "joblib": "print(joblib.Parallel(2)(joblib.delayed(score)(word) for word in WORDS))",
    "program": "subprocess.run([sys.executable, __file__, '-']) if len(sys.argv) < 2 else"
    " print([score(word) for word in WORDS])",
    "asyncio": "asyncio.run(everything())",
}


@pytest.mark.parametrize("start", STARTS)
def test_threads_and_workers(start):
    if start == "fork" and os.name != "posix":
        pytest.skip("no fork")
    script = f"""{WORK}
import asyncio, joblib, multiprocessing as mp, subprocess, sys
from concurrent import futures
async def later(word): return score(await asyncio.sleep(0, word))
async def everything(): print(await asyncio.gather(*map(later, WORDS)))
if __name__ == "__main__":
    {STARTS[start]}
"""
    (error,) = errors(recorded(RAPIDFUZZ, script))
    assert [error["subject"]] == marked(script) and suspects(error)[0] == "rapidfuzz"
    report("diff", *recorded([RAPIDFUZZ[1]] * 2, script), status=0)


def test_a_module_and_what_it_imports_from_the_project():
    write("shop/matching.py", WORK)
    write("shop/__main__.py", "from .matching import *\nprint(sum(map(score, WORDS)))")
    (error,) = errors(recorded(RAPIDFUZZ, "", workload=("-m", "shop")))
    assert [error["subject"]] == marked(WORK, "shop/matching.py")
    assert not list(Path().rglob("*.pyc"))


def test_an_editable_install_is_the_users_code(tmp_path):
    write("library/src/matching.py", WORK)
    write("library/pyproject.toml", "[project]\nname = 'matching'\nversion = '1'")
    write("app/script.py", "from matching import *\nprint([score(word) for word in WORDS])")
    for name, version in (("a", "2.15.1"), ("b", "3.0.0")):
        folder = Environment(f"rapidfuzz=={version}").create(tmp_path / name)
        uv("pip", "install", "--python", python_in(folder), "-e", tmp_path / "library")
        options = ("--python", folder, "-o", f"../{name}.json")
        envaudit("record", *options, "script.py", cwd="app", status=0)
    assert [each["subject"] for each in errors(("a.json", "b.json"))] == marked(WORK, "matching.py")


TESTS = f"""{SCORE}
import pytest

def test_exact(tmp_path):
    (tmp_path / "word").write_text("abc")
    assert fuzz.ratio((tmp_path / "word").read_text(), "abc") == 100

@pytest.mark.parametrize("word", ["abc", "Confidential"])
def test_loose(word):
    assert fuzz.WRatio(word, word.lower()) > 50  # root

def test_raises():
    with pytest.raises(TypeError):
        fuzz.ratio(1, 2)

def test_fails():
    assert len([1, 2]) == 3
"""


def test_pytest_names_the_test_and_keeps_its_own_messages():
    write("test_words.py", TESTS)
    pair = recorded(RAPIDFUZZ, "", workload=("-m", "pytest", "-q"))
    (error,) = errors(pair)
    assert [error["subject"]] == marked(TESTS, "test_words.py")
    assert "test_words.py::test_loose[" in error["message"]
    assert "Confidential" not in Path("a.json").read_text()
    done = envaudit("record", "--python", RAPIDFUZZ[1].build(), "-o", "c.json", "pytest", status=1)
    assert "where 2 = len([1, 2])" in done.stdout and "1 failed, 4 passed" in done.stdout
    assert not list(Path().rglob("*.pyc"))
    report("diff", "b.json", "c.json", status=0)


def test_tests_are_compared_one_by_one():
    write("test_words.py", TESTS)
    for name, chosen in (("a", "exact or loose"), ("b", "loose or raises")):
        options = ("--python", RAPIDFUZZ[0].build(), "-o", f"{name}.json")
        envaudit("record", *options, "-m", "pytest", "-k", chosen, status=0)
    (lone,) = findings(report("diff", "a.json", "b.json", status=0), code="not-measured")
    assert "test_exact" in lone["subject"] and "test_raises" in lone["subject"]


def notebook(*cells):
    listed = [{"cell_type": "markdown", "source": ["# Words"]}]
    listed += [{"cell_type": "code", "source": cell.splitlines(True)} for cell in cells]
    return write("notes/words.ipynb", json.dumps({"cells": listed, "nbformat": 4}))


def test_a_notebook_with_magics_names_the_cell():
    path = notebook(
        SCORE + "%env MODE=x\n!echo hello",
        "%%time\nword = 'ABC'",
        "x = 1\nfuzz.WRatio(word, 'abc')",
    )
    before = path.read_bytes()
    (error,) = errors(recorded(RAPIDFUZZ, "", workload=[path]))
    assert error["subject"] == "notes/words.ipynb, cell 4:2" and path.read_bytes() == before
    assert error["line"]["text"] == "fuzz.WRatio(word, 'abc')"


def test_a_notebook_needs_ipython_only_for_magics():
    bare = [Environment(f"rapidfuzz=={each}") for each in ("2.15.1", "3.0.0")]
    assert errors(recorded(bare, "", workload=[notebook(SCORE, "fuzz.WRatio('A', 'a')")]))
    done = envaudit("record", "--python", bare[0].build(), notebook("%time 1"), status=1)
    assert "needs IPython" in done.stderr
    assert "not a notebook" in envaudit("record", write("bad.ipynb", "{}"), status=2).stderr


@pytest.mark.slow
def test_each_rank_under_torchrun():
    script = """
import os, torch, torch.distributed as dist
dist.init_process_group("gloo")
torch.manual_seed(0)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 2))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for step in range(5):
    model(torch.randn(8, 4) + dist.get_rank()).square().mean().backward()
    optimizer.step()
if dist.get_rank() == 1:
    print(torch.ones(3) * float(os.environ["SCALE"]))  # root
dist.destroy_process_group()
"""
    local = (
        "--rdzv-backend",
        "c10d",
        "--rdzv-endpoint",
        "127.0.0.1:0",
        "--local-addr",
        "127.0.0.1",
    )
    workload = ("torchrun", *local, "--nproc-per-node", "2", "script.py")
    scales = [{"SCALE": each, "GLOO_SOCKET_IFNAME": "lo"} for each in "12"]
    (error,) = errors(recorded([BASE] * 2, script, workload=workload, variables=scales))
    assert [error["subject"]] == marked(script) and "on rank 1" in error["message"]
    assert {event["stream"] for event in read("a.json")["recording"]["events"]} == {
        "rank 0",
        "rank 1",
    }


TRAINING = """
import sys, time, torch
torch.manual_seed(0)
model = torch.nn.Linear(4, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for step in range(64):
    model(torch.ones(4)).backward()
    optimizer.step()
    time.sleep(float(sys.argv[1]))
print("the end")
"""


@pytest.mark.slow
def test_only_training_that_goes_on_for_a_minute_is_stopped():
    write("train.py", TRAINING)

    def ends(name, seconds_a_step, *options):
        target = ("--python", BASE.build(), "-o", name)
        done = envaudit("record", *target, *options, "train.py", seconds_a_step, status=0)
        lacking = findings(report("diff", name, name, status=0), code="not-measured")
        is_told = any("did not reach train.py:10" in each["message"] for each in lacking)
        assert is_told != ("the end" in done.stdout)
        return not is_told

    with ThreadPoolExecutor() as pool:  # the slow ones only sleep
        slow = pool.submit(ends, "slow.json", 1)
        unlimited = pool.submit(ends, "unlimited.json", 1, "--steps=0")
        assert ends("quick.json", 0) and not ends("five.json", 0, "--steps=5")
        assert not slow.result() and unlimited.result()


WATCHED = """
import os, queue, threading, time
def watch():
    for _ in range(6):
        time.sleep(0.05)
        print(waiting.qsize())
waiting = queue.Queue()
watcher = threading.Thread(target=watch)
watcher.start()
time.sleep(float(os.environ["DELAY"]))
waiting.put(1)
watcher.join()
"""


def test_a_thread_that_watches_anothers_object_raises_no_alarm():
    delays = {"DELAY": "0.07"}, {"DELAY": "0.22"}
    report("diff", *recorded([RAPIDFUZZ[0]] * 2, WATCHED, variables=delays), status=0)


# A made-up library, whose second step depends on the environment.
SIMULATOR = """
import os, time
class Simulator:
    position = 0
    def step(self):
        self.position += int(os.environ["SPEED"]) if self.position else 1
        return self.position
    def run(self):
        for _ in range(4):
            time.sleep(0.1)
            self.step()
    def where(self):
        return self.position
"""


def recorded_with_a_simulator(script):
    library = write("site-packages/simulator.py", SIMULATOR).parent.resolve()
    speeds = [{"PYTHONPATH": library, "SPEED": speed} for speed in (1, 2)]
    imports = "import concurrent.futures, simulator, threading, time\n"
    return recorded([BARE] * 2, imports + script, variables=speeds)


@pytest.mark.parametrize(
    "start",
    [
        "thread = threading.Thread(target=steps, args=[made]); thread.start(); thread.join()",
        "with concurrent.futures.ThreadPoolExecutor() as pool: pool.submit(steps, made).result()",
    ],
    ids=["thread", "executor"],
)
def test_repeated_work_on_an_object_that_was_handed_to_a_thread_is_compared(start):
    script = f"""def steps(given):
    for _ in range(3): print(given.step())
made = simulator.Simulator()
{start}"""
    assert errors(recorded_with_a_simulator(script))[0]["subject"] == "script.py:3"


def test_a_thread_that_watches_a_librarys_long_call_raises_no_alarm():
    script = """def watch():
    for _ in range(5): print(made.where()); time.sleep(0.07)
made = simulator.Simulator()
threading.Thread(target=watch).start()
made.run()"""
    result = report("diff", *recorded_with_a_simulator(script), status=3)
    assert "an order that is not fixed" in result["findings"][0]["message"]


def test_a_deep_recording_verifies_the_installed_files():
    a, _ = recorded(RAPIDFUZZ, f"{WORK}print(score('Three'))", "--deep")
    assert read(a)["files"]["rapidfuzz"]["digest"]


@pytest.mark.slow
def test_a_library_that_the_script_does_not_use_may_be_on_one_side_only():
    sides = [BASE, Environment("numpy==2.4.6")]
    pair = recorded(sides, "import numpy\nprint(numpy.arange(5).sum())")
    result = report("diff", *pair, status=0)
    assert findings(result, code="not-measured", subject="torch", severity="note")
    optional = "try: import torch\nexcept ImportError: print(sum(range(5)))\nelse: print(10)"
    assert report("diff", *recorded(sides, optional))["verdict"] in ("unverified", "drift")
