"""Each view of a report, and a stranger's text in each."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.command import COMMAND, EXAMPLES, ROOT, envaudit, read, write
from tests.environments import Environment, Unavailable

OLD, NEW = EXAMPLES / "imageio-2.19.5.json", EXAMPLES / "imageio-2.31.1.json"
FORMATS = ROOT / "tests" / "formats" / "1"
MARKUP = "<img src=x onerror=\"document.title='ran'\">[red]|*x*\x1b[2J\n::error::##[group]"


@pytest.fixture
def hostile():
    made_up = read(NEW)
    made_up["packages"][MARKUP] = {"version": MARKUP}
    made_up["results"]["cpu"]["numpy.sum"] = {
        "call": MARKUP,
        "library": "numpy",
        "status": "crashed",
        "reason": MARKUP,
    }
    return write("made-up.json", made_up)


def in_chromium(*arguments, then=""):
    """The page's DOM after its scripts, and then ours, have run."""
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if not browser:
        raise Unavailable("Chromium is not installed")
    envaudit(*arguments, "--format", "html", "-o", "page.html")
    page = Path("page.html").read_text(encoding="utf-8")
    assert not re.search(r"""(?:src|href)=["']|url\(|@import""", page)
    write("page.html", page + f"<script>{then}</script>")
    quiet = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]
    as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        browser,
        *quiet,
        *as_root,
        f"--user-data-dir={Path('profile').absolute()}",
        "--dump-dom",
        Path("page.html").absolute().as_uri(),
    ]
    return subprocess.run(
        command, capture_output=True, encoding="utf-8", timeout=120, check=True
    ).stdout


def test_the_page_shows_the_blanked_image_and_searches_packages():
    search = "search.value = 'PILL'; search.dispatchEvent(new Event('input'))"
    dom = in_chromium("diff", OLD, NEW, then=search)
    before, after = re.findall(r"<figure>.*?</figure>", dom, re.DOTALL)[:2]
    assert "rgb(255 255 255)" in before and set(re.findall(r"rgb\((\d+)", after)) == {"0", "1"}
    rows = re.findall(r"<tr([^>]*)><td>(?:≠ )?([^<]*)", dom.partition('id="packages"')[2])
    assert [name for attributes, name in rows if "hidden" not in attributes] == ["pillow"]


@pytest.mark.parametrize(
    ("arguments", "exhibit"),
    [
        (
            ["diff", EXAMPLES / "torch-pip.json", EXAMPLES / "torch-conda-openblas.json"],
            "gap by layer",
        ),
        (["diff", OLD, OLD, NEW], "Machines by causes"),
        (["diff", FORMATS / "recording.json", FORMATS / "recording.json"], "largest gap by step"),
        (["doctor", OLD], "against float64"),
        (["check", FORMATS / "deep.json", "--lock", FORMATS / "envaudit.lock"], "the lock"),
    ],
    ids=["diff", "fleet", "recording", "doctor", "check"],
)
def test_there_is_a_page_for_each_kind_of_report(arguments, exhibit):
    assert exhibit in in_chromium(*arguments)


def test_markup_is_text_in_the_page(hostile):
    dom = in_chromium("diff", OLD, hostile, "-v")
    assert "<img" not in dom and "&lt;img src=x" in dom and "<title>envaudit: drift</title>" in dom


@pytest.mark.parametrize("format", ["text", "json", "markdown", "junit"])
def test_a_strangers_text_commands_neither_a_terminal_nor_a_ci_runner(hostile, format):
    done = envaudit(
        "diff",
        OLD,
        hostile,
        "-v",
        "--format",
        format,
        env={"GITHUB_ACTIONS": "true", "COLUMNS": "40"},
        status=1,
    )
    assert not re.search(r"\x1b|##\[|^\s*::", done.stdout, re.MULTILINE)
    assert (
        all(
            re.fullmatch(r"::(error|warning) title=[^:,]*::[^\x1b]*", line)
            for line in done.stderr.splitlines()
        )
        and done.stderr
    )
    assert format != "text" or "[red]" in "".join(done.stdout.split())
    assert format != "markdown" or ("<img" not in done.stdout and r"\|\*x\*" in done.stdout)


def test_junit_has_a_failure_for_each_error_with_both_message_and_text(hostile):
    suite = ElementTree.fromstring(
        envaudit("diff", OLD, hostile, "--format", "junit", status=1).stdout
    ).find("testsuite")
    failures = suite.findall("testcase/failure")
    assert len(failures) == int(suite.get("failures")) > 40 and all(
        failure.text == failure.get("message") for failure in failures
    )
    assert len({(case.get("classname"), case.get("name")) for case in suite}) == len(suite)


def test_a_narrow_terminal_loses_no_word():
    lines = envaudit("diff", OLD, NEW, env={"COLUMNS": "44"}, status=1).stdout.splitlines()
    assert max(map(len, lines[1:])) <= 44 and "…" not in "".join(lines)


@pytest.mark.skipif(os.name != "posix", reason="needs a terminal")
@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_it_is_declined(no_color, coloured):
    import pty

    screen, terminal = pty.openpty()
    subprocess.run(
        [COMMAND, "diff", OLD, NEW],
        stdout=terminal,
        env=os.environ | {"TERM": "xterm", "NO_COLOR": no_color},
    )
    assert bool(re.search(rb"\x1b\[(1;)?3\dm", os.read(screen, 1 << 16))) == coloured


def test_the_workflow_and_the_action_pass_actionlint():
    actionlint = Environment(conda="actionlint").build() / "bin" / "actionlint"
    subprocess.run([actionlint, "-shellcheck=", "-pyflakes="], cwd=ROOT, check=True)


def test_a_width_of_zero_is_no_width():
    assert "1-bit grey PNG" in envaudit("diff", OLD, NEW, env={"COLUMNS": "0"}, status=1).stdout
