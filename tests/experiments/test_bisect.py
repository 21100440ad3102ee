"""Bisection over real releases, and over made-up ones where no real package behaves so."""

import hashlib
import json
import os
import re
from pathlib import Path

import pytest

from tests.command import envaudit, findings, report, write
from tests.environments import BARE, Environment, uv
from tests.experiments import made_up_stack
from tests.made_up_wheels import made_up_wheel
from tests.tracing.runs import recorded
from tests.tracing.test_roots import THREE_BUGS


def culprits(result):
    return {
        culprit["name"]: (culprit["last_good"], culprit["first_bad"])
        for culprit in result["culprits"]
    }


def contents(folder):
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return hashlib.sha256(
        repr([(path, path.stat().st_mtime_ns) for path in files]).encode()
    ).hexdigest()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("good", "bad", "only", "expected"),
    [
        (
            "numpy==1.26.0 pillow==10.0.0",
            "numpy==1.26.4 pillow==11.0.0",
            "pillow.open.16bit*",
            {"pillow": ("10.2.0", "10.3.0")},
        ),
        (
            "numpy==1.26.0 pandas==1.5.1",
            "numpy==1.26.4 pandas==2.0.3",
            "pandas.clean.dummies",
            {"pandas": ("1.5.3", "2.0.0")},
        ),
        (
            "numpy==1.26.4 scipy==1.11.4 scikit-learn==1.4.0",
            "numpy==1.26.4 scipy==1.11.4 scikit-learn==1.5.2",
            "sklearn.pca",
            {"scikit-learn": ("1.4.2", "1.5.0")},
        ),
        (
            "numpy==1.26.4 pandas==3.0.0",
            "numpy==1.26.4 pandas==3.0.0 pyarrow==21.0.0",
            "pandas.str.*",
            {"pyarrow": (None, "21.0.0")},
        ),
    ],
    ids=["pillow", "pandas", "scikit-learn", "optional"],
)
def test_real_changes_are_traced_to_their_release(captured, good, bad, only, expected):
    good, bad = Environment(good), Environment(bad)
    pair = captured(good), captured(bad)
    before = contents(bad.build())
    assert (
        culprits(
            report("bisect", *pair, "--python", bad.build(), "--only", only, "--yes", status=0)
        )
        == expected
    )
    assert contents(bad.build()) == before


@pytest.fixture
def made_up(tmp_path):
    """Three packages with releases 1 to 8. Of `gappy`, 4 has no wheel and 5 does not import."""
    Path("wheels").mkdir()
    for name in ("left", "right", "gappy"):
        for version in range(1, 9):
            if (name, version) == ("gappy", 4):
                write("wheels/made_up_gappy-4.tar.gz", "")
                continue
            code = "undefined" if (name, version) == ("gappy", 5) else f"V = {version}"
            made_up_wheel("wheels", f"made_up_{name}", version, {f"made_up_{name}.py": code})
    write("index/index.html", "")
    index = ("--index-url", (tmp_path / "index").as_uri(), "--find-links", tmp_path / "wheels")
    for side, version in (("good", 1), ("bad", 8)):
        uv(
            "pip",
            "install",
            "--python",
            BARE.create(tmp_path / side),
            *index,
            *(f"made-up-{name}=={version}" for name in ("left", "right", "gappy")),
        )
        envaudit(
            "snapshot",
            "--python",
            side,
            "--facts-only",
            "-o",
            f"{side}.json",
            env={"OMP_NUM_THREADS": version},
        )

    def arguments(is_bad):
        code = "import os, sys, made_up_left as left, made_up_right as right,"
        code += f" made_up_gappy as gappy; sys.exit({is_bad})"
        return (
            "bisect",
            "good.json",
            "bad.json",
            "--python",
            "bad",
            *index,
            "--yes",
            "--",
            "python",
            "-c",
            code,
        )

    return arguments


@pytest.mark.parametrize("operator", ["and", "or"])
def test_two_packages_that_interact_are_both_found(made_up, operator):
    result = report(*made_up(f"left.V >= 3 {operator} right.V >= 7"), status=0)
    assert culprits(result) == {"made-up-left": ("2", "3"), "made-up-right": ("6", "7")}


def test_releases_that_cannot_be_tested_give_an_honest_range(made_up):
    (culprit,) = report(*made_up("gappy.V >= 5"), status=0)["culprits"]
    assert (culprit["last_good"], culprit["untested"], culprit["first_bad"], culprit["pin"]) == (
        "3",
        ["4", "5"],
        "6",
        "made-up-gappy==3",
    )


@pytest.mark.parametrize(
    ("is_bad", "words"),
    [
        (
            "1",
            "not good here: with its packages the test still fails. What remains: OMP_NUM_THREADS",
        ),
        ("0", "the bad side is not bad here"),
        ("not os.path.exists('ran') and not os.mkdir('ran')", "flaky"),
    ],
)
def test_what_packages_cannot_explain_is_said(made_up, is_bad, words):
    (finding,) = findings(report(*made_up(is_bad), status=3), code="inconclusive")
    assert words in finding["message"]


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_trial_that_is_killed_from_outside_proves_nothing(made_up):
    (culprit,) = report(
        *made_up("os.kill(os.getpid(), 9) if left.V in (4, 5) else left.V >= 7"), status=0
    )["culprits"]
    assert (culprit["last_good"], culprit["first_bad"]) == ("6", "7")


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_crash_like_that_of_the_bad_environment_is_bad(made_up):
    assert culprits(report(*made_up("left.V >= 3 and os.abort()"), status=0)) == {
        "made-up-left": ("2", "3")
    }


def test_it_shows_what_it_would_install_and_asks(made_up):
    arguments = [word for word in made_up("left.V > 1") if word != "--yes"]
    refused = envaudit(*arguments, input="n\n", status=2).stderr
    assert "made-up-left 1 → 8" in refused and "done" not in refused
    assert "done, about" in envaudit(*arguments, input="y\n", status=0).stderr


def test_it_refuses_an_environment_that_is_not_the_bad_one(made_up):
    assert (
        "not the bad environment"
        in envaudit(*["good" if word == "bad" else word for word in made_up("1")], status=2).stderr
    )


STACK = [
    Environment("numpy==1.26.4 pandas==2.2.3 scikit-learn==1.4.2"),
    Environment("numpy==2.4.6 pandas==3.1.2 scikit-learn==1.9.1"),
]
DECODING = """
import tokenizers, transformers
words = tokenizers.models.WordLevel({"Hello": 0, ",": 1, "you": 2}, "you")
tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizers.Tokenizer(words))
text = tokenizer.decode([0, 1, 2])
print(text)
assert text == "Hello, you"
"""


@pytest.mark.slow
@pytest.mark.parametrize("has_a_command", [False, True], ids=["recordings", "command"])
def test_a_whole_stack_is_bisected_in_few_trials(captured, has_a_command):
    if has_a_command:
        pair = list(map(captured, STACK))
        command = ("--", "python", write("test.py", THREE_BUGS + "assert len(by_size) == 3"))
    else:
        pair, command = recorded(STACK, THREE_BUGS), ()
    options = ("--python", STACK[1].build(), "--yes", "--format=json")
    done = envaudit("bisect", *pair, *options, *command, status=0)
    result = json.loads(done.stdout)
    assert culprits(result) == {"pandas": ("2.3.3", "3.0.0")} and result["counts"]["trials"] <= 14
    told = [tuple(map(int, each)) for each in re.findall(r"(\d+) done, about (\d+)", done.stderr)]
    assert told[-1] == (result["counts"]["trials"], 0)
    assert all(abs(so_far + left - told[-1][0]) <= 1 for so_far, left in told[-6:])


@pytest.mark.slow
def test_a_librarys_dependencies_move_with_it(captured):
    good, bad = (
        Environment(f"transformers=={each} numpy==1.26.4") for each in ("4.44.2", "5.27.1")
    )
    options = ("--python", bad.build(), "--yes", "--", "python", write("decode.py", DECODING))
    result = report("bisect", captured(good), captured(bad), *options, status=0)
    assert culprits(result) == {"transformers": ("4.45.0", "4.45.1")}
    assert result["counts"]["trials"] <= 14


def bisected(is_bad, status=0):
    for side, version in (("good", 1), ("bad", 8)):
        made_up_stack.environment(side, version)
        envaudit("snapshot", "--python", side, "--facts-only", "-o", f"{side}.json")
    write("test.py", f"{made_up_stack.IMPORTS}import os, sys\nsys.exit({is_bad})")
    options = ("--python", "bad", *made_up_stack.index(), "--yes")
    return report(
        "bisect", "good.json", "bad.json", *options, "--", "python", "test.py", status=status
    )


@pytest.mark.parametrize(
    ("is_bad", "name", "boundary", "along"),
    [
        ("top.V >= 7", "top", ("6", "7"), []),
        ("top.V >= 5", "top", ("4", "5"), ["made-up-core 4 → 5"]),
        ("base.V >= 6", "base", ("5", "6"), []),
        ("capped.V >= 5", "capped", ("4", "5"), []),
        ("core.V >= 7", "core", ("6", "7"), []),
    ],
)
def test_a_package_is_told_from_those_that_move_with_it(is_bad, name, boundary, along):
    result = bisected(is_bad)
    assert culprits(result) == {f"made-up-{name}": boundary}
    assert result["culprits"][0]["along"] == along


def test_what_is_proven_is_kept_when_the_rest_is_flaky():
    once = "other.V == 4 and not os.path.exists('ran') and not os.mkdir('ran')"
    result = bisected(f"base.V >= 6 or other.V >= 5 or {once}")
    assert culprits(result) == {"made-up-base": ("5", "6")}
    assert "flaky" in findings(result, code="inconclusive", subject="made-up-other")[0]["message"]


def test_only_takes_an_own_probe_by_the_name_that_the_report_shows():
    write("checks.py", f"{made_up_stack.IMPORTS}def answer(): return other.at_least(3)")
    for side, version in (("good", 1), ("bad", 8)):
        target = ("--python", made_up_stack.environment(side, version))
        envaudit("snapshot", *target, "--probe=checks:answer", "-o", f"{side}.json")
    shown = report("diff", "good.json", "bad.json")["findings"][0]["call"]
    options = ("--python", "bad", *made_up_stack.index(), "--yes", "--only", shown)
    result = report("bisect", "good.json", "bad.json", *options, status=0)
    assert culprits(result) == {"made-up-other": ("2", "3")}
