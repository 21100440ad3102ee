"""Trying an upgrade: on a real stack, and on made-up packages where no real ones behave so."""

import json
import os
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest

from envaudit import try_upgrade
from tests.command import COMMAND, envaudit, findings, report, write
from tests.environments import IMAGES, Environment, uv
from tests.experiments import made_up_stack
from tests.experiments.made_up_stack import IMPORTS
from tests.experiments.test_bisect import STACK, contents
from tests.tracing.runs import RAPIDFUZZ, SCORE, marked
from tests.tracing.test_roots import MENDED, THREE_BUGS

THE_REST = """
import os, numpy as np
from sklearn.linear_model import Ridge
x = np.random.default_rng(0).normal(size=(50, 3))
os.makedirs("out", exist_ok=True)
np.savetxt("out/weights.txt", Ridge().fit(x, x.sum(1)).coef_)
stock[["left"]].dropna().to_csv("stock.csv")
"""
UPGRADE = ("pandas==3.1.2", "scikit-learn==1.9.1", "numpy==2.4.6")


def names(releases):
    return {each["name"].removeprefix("made-up-") for each in releases}


def files():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def test_three_bugs_are_named_and_pandas_alone_is_held_back():
    write("pipeline.py", THREE_BUGS + THE_REST)
    write("stock.csv", "yesterday's")
    before = files(), contents(STACK[0].build())
    words = ("try", *UPGRADE, "--python", STACK[0].build(), "--yes", "--", "python", "pipeline.py")
    result = report(*words, status=1)
    roots = findings(result, code="drift")
    assert [each["subject"] for each in roots] == marked(THREE_BUGS, "pipeline.py")
    assert "[1, 0, 2] → [1, 2]" in roots[0]["message"] and "groupby" in roots[0]["line"]["text"]
    assert names(result["culprits"]) == names(result["held"]) == {"pandas"}
    assert names(result["safe"]) >= {"scikit-learn", "numpy"}
    assert (files(), contents(STACK[0].build())) == before
    write("pipeline.py", MENDED + THE_REST)
    last_line = envaudit(*words, status=0).stdout.splitlines()[-1]
    assert last_line.startswith("  pip install") and set(UPGRADE) <= set(last_line.split())


def test_with_no_workload_the_probes_are_the_test():
    words = ("imageio==2.19.5", "pillow==9.4.0", "--python", IMAGES.build(), "--yes")
    result = report("try", *words, status=1)
    assert (names(result["culprits"]), names(result["safe"])) == ({"imageio"}, {"pillow"})
    assert not findings(result, code="shadowed") and not findings(result, code="foreign-library")
    polars = Environment("polars==1.33.0 numpy==1.26.4").build()
    result = report("try", "polars==1.34.0", "--python", polars, "--yes", status=3)
    assert "polars" in names(result["untested"]) and not result["safe"]


def tried(*words, script="", version=1, status, **options):
    if not os.path.exists("env"):
        made_up_stack.environment("env", version)
    workload = ("--", write("script.py", IMPORTS + script)) if script else ()
    options_of_try = ("--python", "env", *made_up_stack.index(), "--yes")
    return report("try", *words, *options_of_try, *workload, status=status, **options)


def test_independent_culprits_are_all_held_and_the_command_installs_what_was_tested():
    script = "print(other.at_least(3))\nprint(base.at_least(6))"
    result = tried("--latest", script=script, status=1)
    assert names(result["culprits"]) == {"other", "base"}
    assert (names(result["safe"]), names(result["untested"])) == (
        {"top", "core", "capped"},
        {"idle"},
    )
    program, *words = shlex.split(result["commands"][0])
    assert program == "uv"
    uv(*words, "--python", "env", *made_up_stack.index())
    assert subprocess.check_output(["env/bin/python", "script.py"]).split() == [b"False"] * 2


def test_what_a_culprit_needs_is_held_with_it():
    result = tried("made-up-top", "made-up-other", script="print(top.at_least(5))", status=1)
    assert (names(result["culprits"]), names(result["held"])) == ({"top"}, {"top", "core"})
    assert names(result["safe"]) == {"other"}


def test_a_package_that_forbids_the_upgrade_moves_too():
    result = tried("made-up-base>=4", script="print(base.at_least(1))", status=0)
    assert names(result["safe"]) == {"base", "capped"}


def test_a_crash_under_the_new_packages_names_its_cause():
    script = "if getattr(other, 'V') > 4: raise KeyError('the column is gone')"
    result = tried("--latest", script=script, status=1)
    assert names(result["culprits"]) == {"other"}
    assert "the column is gone" in findings(result, code="crash")[0]["message"]


def test_what_varies_by_itself_blames_no_upgrade():
    script = "import ctypes\nprint(ctypes.CDLL(None).getpid(), other.at_least(1), top.at_least(1))"
    assert "other" in names(tried("made-up-other", script=script, status=0)["safe"])


def test_a_workload_that_fails_as_it_is_proves_nothing():
    result = tried("made-up-other", script="open('absent.csv')", status=3)
    assert "absent.csv" in result["findings"][0]["message"] and not result["safe"]


def test_a_cache_that_the_first_run_leaves_does_not_hide_the_change():
    script = """
import os, tempfile
if not os.path.exists("cache"):
    draft = tempfile.mkdtemp(dir=".")
    with open(f"{draft}/answer", "w") as file: file.write(str(other.at_least(3)))
    os.rename(draft, "cache")
print(open("cache/answer").read())
"""
    assert names(tried("made-up-other", script=script, status=1)["culprits"]) == {"other"}
    assert not os.path.exists("cache")


@pytest.mark.skipif(os.name != "posix", reason="needs a shell")
def test_what_a_shell_or_a_database_writes_is_put_back():
    write("sorted.txt", "mine")
    write("table.csv", "mine")
    script = """
import duckdb, os
os.system("echo new > sorted.txt; echo new > fresh.txt")
duckdb.sql("COPY (SELECT 1) TO 'table.csv'")
"""
    write("script.py", script)
    before, target = files(), Environment("duckdb==1.1.3 six==1.16.0").build()
    report("try", "six==1.17.0", "--python", target, "--yes", "--", "script.py", status=0)
    assert files() == before


@pytest.mark.skipif(os.name != "posix", reason="needs a pipe and a shell")
def test_only_what_the_run_has_made_is_removed():
    """A pipe stands for any special file, such as the null device."""
    os.mkfifo("pipe")
    os.utime(write("precious", "the only copy"), (1e9, 1e9))
    script = """
import os
os.close(os.open("pipe", os.O_RDWR))
os.system("mv precious moved.csv 2>&1")
"""
    tried("made-up-other", script=script, status=0)
    assert Path("pipe").is_fifo() and Path("moved.csv").read_text() == "the only copy"


def test_a_test_suite_leaves_nothing_behind():
    write("test_score.py", SCORE + "def test_score(): assert fuzz.WRatio('A', 'a') >= 0")
    before, target = files(), RAPIDFUZZ[0].build()
    result = report("try", "rapidfuzz==3.0.0", "--python", target, "-y", "--", "pytest", status=1)
    assert "test_score.py::test_score" in result["findings"][0]["message"] and files() == before


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_everything_as_it_was(how, tmp_path):
    script = """
import pathlib, time
pathlib.Path("result.txt").write_text("half")
if other.V > 1:
    pathlib.Path("new.txt").write_text("")
    time.sleep(60)
"""
    write("result.txt", "whole")
    write("script.py", IMPORTS + script)
    made_up_stack.environment("env", 1)
    words = ["made-up-other", "--python", "env", *made_up_stack.index(), "--yes", "--", "script.py"]
    os.mkdir("temporary")
    before = contents(Path("env"))
    with subprocess.Popen(
        [COMMAND, "try", *words],
        env=os.environ | {"TMPDIR": str(tmp_path / "temporary")},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not os.path.exists("new.txt") and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(how)
    assert process.returncode == 128 + how and contents(Path("env")) == before
    assert Path("result.txt").read_text() == "whole" and not os.path.exists("new.txt")
    assert not os.listdir("temporary")


def test_it_shows_what_it_will_install_and_run_and_asks():
    write("script.py", "open('ran', 'w')")
    target = ("--python", made_up_stack.environment("env", 1), *made_up_stack.index())
    refused = envaudit("try", "made-up-top", *target, "--", "script.py", input="n\n", status=2)
    assert all(each in refused.stderr for each in ("top 1 → 8", "core 1 → 8", "run script.py"))
    assert "running" not in refused.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((), "say what to try"),
        (("made-up-top", "--latest"), "say what to try"),
        (("made-up-top", "script.py"), "goes after --"),
        (("made-up-top>=9",), "found no wheels that fit"),
        (("made-up-top", "--", "absent.py"), "no such script"),
        (("--from", "absent.lock"), "No such file"),
    ],
)
def test_wrong_usage_is_told(words, message):
    target = ("--python", made_up_stack.environment("env", 1), *made_up_stack.index())
    assert message in envaudit("try", *target, *words, status=2).stderr


def test_the_policys_workloads_are_the_default():
    write("first.py", IMPORTS + "print(top.at_least(1))")
    write("second.py", IMPORTS + "import sys\nprint(other.at_least(int(sys.argv[1])))")
    write("envaudit.yaml", "workloads:\n  - first.py\n  - python second.py 3\n")
    result = tried("made-up-other", "made-up-top", status=1)
    assert names(result["culprits"]) == {"other"}
    assert result["findings"][0]["subject"].startswith("second.py:")


@pytest.mark.parametrize("kind", ["requirements", "one line", "table", "snapshot"])
def test_the_earlier_side_comes_from_any_list(kind):
    earlier = made_up_stack.environment("earlier", 1)
    envaudit("snapshot", "--python", earlier, "--facts-only", "-o", "snapshot")
    packages = json.loads(Path("snapshot").read_text())["packages"]
    write("requirements", "".join(f"{name}==1\r\n" for name in packages))
    write("one line", "made-up-top==1")
    write("table", "Package Version\n" + "".join(f"{name} 1\n" for name in packages))
    result = tried("--from", kind, script="print(top.at_least(5))", version=8, status=1)
    assert names(result["culprits"]) == {"top"} and names(result["held"]) == {"top", "core"}
    assert result["findings"][0]["suspects"][0]["change"] == "1 → 8"


def test_an_earlier_release_without_a_wheel_is_not_passed_over():
    write("old.txt", "made-up-other==0.5")
    result = tried("--from", "old.txt", script="print(other.at_least(5))", version=8, status=3)
    assert findings(result, code="not-measured", subject="made-up-other")


def test_the_python_api_asks_and_prints_nothing(capfd):
    write("script.py", IMPORTS + "print(other.at_least(3))")
    python, options = made_up_stack.environment("env", 1), list(map(str, made_up_stack.index()))
    result = try_upgrade(latest=True, workload="script.py", python=python, index_options=options)
    assert result.verdict == "drift" and [each.name for each in result.advice.held] == [
        "made-up-other"
    ]
    assert capfd.readouterr() == ("", "")
