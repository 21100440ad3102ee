"""A lock that follows uv.lock, through the bumps of a real project, and on several platforms."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.command import ROOT, envaudit, findings, read, report, write
from tests.environments import IMAGES, Environment, uv

PROJECT = """
[project]
name = "forecast"
version = "1"
requires-python = "==3.11.*"
dependencies = ["numpy", "pillow", "imageio", "requests", "polars", "colorama; os_name == 'nt'"]
[dependency-groups]
dev = ["ruff", "pyyaml"]
"""
FIRST = "numpy==1.26.3 pillow==9.5.0 imageio==2.27.0 requests==2.31.0 polars==1.33.0 ruff==0.6.0"
TARGET = ("--python", ".venv")


def bump(pins):
    uv("sync", *(f"--upgrade-package={pin}" for pin in pins.split()))


@pytest.fixture
def project(monkeypatch):
    monkeypatch.setenv("UV_PYTHON", str(Environment().interpreter()))
    write("pyproject.toml", PROJECT)
    bump(FIRST)
    envaudit("lock", *TARGET, "--follow", "uv.lock", status=0)


def test_ordinary_bumps_need_no_new_lock(project):
    for pins in ("ruff==0.7.0", "requests==2.32.3", "numpy==1.26.4"):
        bump(pins)
        report("check", *TARGET, "--fail-on=warning", status=0)
    uv("sync", "--no-dev")
    report("check", *TARGET, "--fail-on=warning", status=0)
    uv("remove", "requests")
    uv("add", "six")
    report("check", *TARGET, "--fail-on=warning", status=0)
    assert "uv.lock has moved on" in envaudit("export", "--format=pylock", status=2).stderr


def test_drift_fails_and_an_unmeasured_library_points_to_try(project):
    bump("imageio==2.28.0")
    assert findings(report("check", *TARGET, status=1), code="drift", severity="error")
    bump("imageio==2.27.0 polars==1.34.0")
    (doubt,) = findings(report("check", *TARGET, status=3), subject="polars", code="not-measured")
    write("script.py", "import polars\nprint(polars.Series([1, 2]).sum())")
    words = doubt["fix"].split("`")[1].split()[1:-2]
    result = report(*words, *TARGET, "--yes", "--", "script.py", status=0)
    assert "polars" in [each["name"] for each in result["safe"]]
    assert result["commands"][0].startswith("uv sync -P ")
    envaudit("lock", *TARGET, status=0)
    assert read("envaudit.lock")["pinned_by"] == "uv.lock"
    report("check", *TARGET, status=0)


def test_the_environment_must_be_the_files(project):
    uv("pip", "install", *TARGET, "requests==2.32.3")
    uv("pip", "uninstall", *TARGET, "idna")
    errors = findings(report("check", *TARGET, status=1), severity="error")
    assert {each["subject"]: each["message"].partition(",")[0] for each in errors} == {
        "requests": "2.32.3 is installed",
        "idna": "it is not installed",
    }
    uv("add", "six")
    write(next(Path(".venv").glob("**/six.py")), "edited")
    assert findings(report("check", *TARGET, status=1), code="modified", severity="error")
    os.rename("uv.lock", "elsewhere")
    assert "follows uv.lock" in envaudit("check", *TARGET, status=2).stderr
    envaudit("lock", "--python", IMAGES.build(), "--drop", "uv.lock", status=0)
    assert read("envaudit.lock")["pinned_by"] == "lock"


def test_the_action_tries_a_pull_requests_upgrade(project, tmp_path):
    def git(*words):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        return subprocess.check_output(["git", *identity, *words], text=True).strip()

    def action():
        done = subprocess.run(["bash", "-e", "-c", script], env=variables, capture_output=True)
        return done.returncode, done.stderr.decode()

    script = "import imageio, numpy, PIL.Image\nPIL.Image.new('1', (4, 4), 1).save('a.png')\n"
    write("read.py", script + "print(numpy.sum(imageio.v2.imread('a.png')))")
    git("init", "--quiet")
    git("add", "uv.lock")
    git("commit", "--quiet", "--message", "base")
    script = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][-1]["run"]
    inputs = {
        "TARGET": ".venv",
        "TRY": "uv.lock",
        "WORKLOAD": "'read.py'",
        "BASE": git("rev-parse", "HEAD"),
    }
    runner = {
        "GITHUB_ACTIONS": "true",
        "GITHUB_STEP_SUMMARY": "summary.md",
        "RUNNER_TEMP": str(tmp_path),
    }
    variables = os.environ | inputs | runner | {"SCRIPTS": os.path.dirname(sys.executable)}
    status, told = action()
    assert status == 0 and "nothing would change" in told
    bump("imageio==2.28.0 ruff==0.7.0")
    status, annotations = action()
    assert status == 1 and "file=read.py,line=3" in annotations
    assert "**hold back:** imageio 2.27.0" in Path("summary.md").read_text()


def test_a_plain_lock_mentions_the_file_that_it_could_follow():
    write("requirements.txt", "numpy==1.26.4")
    done = envaudit("lock", "--python", IMAGES.build(), status=0)
    assert "--follow requirements.txt" in done.stderr


def test_a_snapshot_from_elsewhere_adds_its_part_and_a_stale_one_is_named(captured):
    shutil.copy(ROOT / "fingerprints" / "arm-emulated.json", "arm.json")
    envaudit("lock", "arm.json", status=0)
    told = envaudit("lock", "--python", IMAGES.build(), status=0).stderr
    assert "the part for Linux aarch64 is out of date" in told and "→ 1.26.4" in told
    report("check", "arm.json", status=0)
    assert "numpy===1.26.4" in envaudit("export", "--format=requirements", status=0).stdout
    other = envaudit("export", "--format=requirements", "--platform=linux aarch64").stdout
    assert "numpy===2." in other
    assert "--deep" in envaudit("lock", captured(IMAGES), status=2).stderr
    envaudit("lock", captured(IMAGES, "--deep"), "--drop", "Linux aarch64", status=0)
    assert len(read("envaudit.lock")["platforms"]) == 1
