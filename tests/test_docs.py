"""The manual's examples run, and every option that it mentions exists."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest

from envaudit.cli import build_parser
from envaudit.gate.policy import load_policy
from tests.command import ROOT, envaudit, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
COMMANDS = [
    "snapshot",
    "diff",
    "collect",
    "doctor",
    "lock",
    "check",
    "export",
    "restore",
    "record",
    "try",
    "bisect",
    "explain",
]


def blocks(language, pages=PAGES):
    return [
        block
        for page in pages
        for block in re.findall(
            rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL
        )
    ]


def test_every_command_line_in_the_docs_and_the_help_parses():
    helps = [
        envaudit(command, "--help", status=0).stdout.partition("examples:")[2]
        for command in COMMANDS
    ]
    assert all(helps)
    in_tables = re.findall(
        r"\| `(envaudit .*?)`", "".join(page.read_text("utf-8") for page in PAGES)
    )
    lines = [
        line
        for text in (*blocks("sh"), *blocks("dockerfile"), *helps, *in_tables)
        for line in re.findall(r"(?<![\w/-])envaudit ([a-z]+ ?(?:>=|[^#(>\n])*)", text)
    ]
    assert len(lines) > 50
    for line in lines:
        build_parser(COMMANDS).parse_args(
            shlex.split(line.partition(" -- ")[0] if line.startswith(("bisect", "try")) else line)
        )


@pytest.mark.parametrize(
    "block",
    [block for block in blocks("python") if "distributed" not in block],
    ids=lambda block: "pytest" if "def test" in block else "API",
)
def test_python_examples_run(block):
    """test_fleet.py runs the distributed one."""
    envaudit("lock", "--python", sys.executable, status=0)
    shutil.copy("envaudit.lock", "server.json")
    script = write("test_example.py", block)
    subprocess.run(
        [sys.executable, *(["-m", "pytest"] if "def test" in block else []), script], check=True
    )


def test_the_example_policy_is_valid():
    (policy,) = (block for block in blocks("yaml") if "waivers:" in block)
    assert load_policy(write("envaudit.yaml", policy)).waivers


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8").lower(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings}


def test_links_between_pages_lead_somewhere():
    checked, broken = 0, []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target, checked = page.parent / path if path else page, checked + 1
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert checked > 50 and broken == []


def test_the_messages_that_troubleshooting_quotes_exist():
    source = "".join(file.read_text("utf-8") for file in (ROOT / "envaudit").rglob("*.py"))
    quoted = re.findall(
        r"^\| `([a-z ]+)[^`]*` \|", (ROOT / "docs/troubleshooting.md").read_text("utf-8"), re.M
    )
    assert len(quoted) > 5 and [each for each in quoted if each[:30].strip() not in source] == []
