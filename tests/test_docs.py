"""The manual's examples run, and every option that it mentions exists."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest

from envaudit.cli import build_parser
from envaudit.gate.policy import load_policy
from tests.command import EXAMPLES, ROOT, envaudit, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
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


def blocks(language):
    return [
        block
        for page in PAGES
        for block in re.findall(
            rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL
        )
    ]


@pytest.mark.parametrize("block", blocks("console"), ids=lambda block: block.splitlines()[0])
def test_console_examples_print_what_is_shown(block):
    shutil.copytree(EXAMPLES, "fingerprints")
    command, _, shown = block.partition("\n")
    printed = envaudit(*shlex.split(command)[2:], env={"COLUMNS": "100"}).stdout
    assert re.fullmatch(".*".join(map(re.escape, shown.split("...\n"))), printed, re.DOTALL), (
        printed
    )


def test_every_command_line_in_the_docs_and_the_help_parses():
    helps = [
        envaudit(command, "--help", status=0).stdout.partition("examples:")[2]
        for command in COMMANDS
    ]
    assert all(helps)
    lines = [
        line
        for text in (*blocks("sh"), *blocks("dockerfile"), *helps)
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
    ids=["API", "pytest"],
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


def test_links_between_pages_lead_somewhere():
    links = [
        page.parent / link
        for page in PAGES
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    ]
    assert len(links) > 10 and [link for link in links if not link.exists()] == []
