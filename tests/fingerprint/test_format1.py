"""Real files that commit 1d62a92 wrote, in format 1."""

import shutil
from pathlib import Path

import pytest

import envaudit as api
from tests.command import ROOT, envaudit, findings, read, report, suspects, write
from tests.environments import BARE, IMAGES, NEW_IMAGEIO, Environment

FORMAT_1 = ROOT / "tests" / "formats" / "1"
FILES = sorted(path for path in FORMAT_1.iterdir() if path.suffix != ".yaml")


def scalars(value):
    """Yield each word and number in some JSON. Sentences became fields, so they are split."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from scalars(item)
    elif isinstance(value, str):
        yield from value.replace(":", " ").replace(",", " ").split()
    elif value:
        yield str(value)


@pytest.mark.logic
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_each_opens_whole(path):
    api.save(api.load(path), "again.json")
    assert api.load("again.json") == api.load(path)
    old, new = read(path), read("again.json")
    assert new["envaudit"] == 2 and new["results"]["cpu"].keys() == old["results"]["cpu"].keys()
    lost = set(scalars(old)) - set(scalars(new))
    assert lost <= {"0", "1", "NaN", "infinite", "at"}


@pytest.mark.logic
def test_two_of_them_compare_as_they_did():
    def compared(a, b):
        return api.diff(FORMAT_1 / f"{a}.json", FORMAT_1 / f"{b}.json")

    assert compared("user-base", "user-rounded").counts == {"identical": 1, "rounding": 2}
    assert compared("user-base", "user-drifted").counts == {"identical": 1, "drift": 2}
    assert compared("recording", "recording").verdict == "identical"
    runs = compared("recording", "recording-drifted")
    first = runs.findings[0]
    assert (first.call, first.cause) == ("imageio.imread at few_shot.py:26", "imageio")
    assert first.message == "uint8 0..255 → bool 0..1"
    assert (runs.counts["identical"], runs.counts["drift"]) == (983, 44)


def real_errors(result, path):
    """Return the errors that are not about a random stream or tie order, which vary by CPU."""
    kinds = {observation.where: observation.kind for observation in api.load(path).observations()}
    errors = findings(result, severity="error")
    return [each for each in errors if kinds.get(each["subject"]) not in ("seeded", "unspecified")]


@pytest.mark.parametrize(
    ("name", "environment", "options"),
    [
        ("deep.json", Environment("numpy==1.26.4"), ["--deep"]),
        ("recording-drifted.json", NEW_IMAGEIO, []),
    ],
)
def test_probes_keep_the_meaning_that_they_were_released_with(captured, name, environment, options):
    today = captured(environment, *options)
    gone = read(FORMAT_1 / name)["results"]["cpu"].keys() - read(today)["results"]["cpu"].keys()
    result = report("diff", FORMAT_1 / name, today)
    assert gone <= {"user.checks:scaled"} and result["counts"]["identical"] > 100
    assert real_errors(result, today) == []


def test_an_old_snapshot_shows_drift_against_a_new_one(captured):
    result = report("diff", FORMAT_1 / "recording.json", captured(NEW_IMAGEIO), status=1)
    assert suspects(result["findings"][0]) == ["imageio"]


def test_a_lock_with_its_waivers_still_gates(captured):
    live = captured(Environment("numpy==2.0.0 six==1.17.0"), "--deep")
    check = ["check", live, "--lock", FORMAT_1 / "numpy.lock"]
    assert len(findings(report(*check, status=1), severity="error")) > 25
    waived = report(*check, "--policy", FORMAT_1 / "numpy-waivers.yaml")
    assert real_errors(waived, live) == []
    assert {each["waived"] for each in findings(waived, code="version") if each["waived"]} == {
        "the move to numpy 2"
    }


def test_a_users_probe_must_be_locked_again_and_the_check_says_so():
    shutil.copy(FORMAT_1 / "user.lock", "envaudit.lock")
    write("answers.py", "def answer(): return 0.42")
    target = ("--python", BARE.build())
    (doubt,) = findings(report("check", *target, status=3), code="not-measured")
    assert doubt["subject"] == "user.answers:answer" and "envaudit lock" in doubt["fix"]
    envaudit("lock", *target, status=0)
    report("check", *target, status=0)
    assert "blind" not in Path("envaudit.lock").read_text()


def test_an_old_recording_neither_passes_nor_fails_against_a_new_one():
    shutil.copy(ROOT / "examples" / "few_shot.py", ".")
    envaudit(
        "record",
        "--python",
        NEW_IMAGEIO.build(),
        "--steps=3",
        "-o",
        "new.json",
        "few_shot.py",
        status=0,
    )
    result = report("diff", FORMAT_1 / "recording-drifted.json", "new.json")
    assert result["counts"]["recorded"] == 0 and real_errors(result, "new.json") == []
    assert "earlier envaudit" in findings(result, subject="few_shot.py")[0]["message"]
    assert result["verdict"] in ("unverified", "drift")  # the latter by tie order, on another CPU


def test_a_fleet_may_mix_formats(captured):
    old = FORMAT_1 / "recording-drifted.json"
    assert len(report("diff", old, old, captured(IMAGES))["groups"]) == 2
