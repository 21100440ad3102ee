"""The manual's sessions, run page by page as a reader would, print what is shown. Its recipes work.

In what is shown, `...` stands for any text in a line or, alone, for any lines.
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import yaml

from tests.command import ROOT, envaudit, write
from tests.environments import NEW_IMAGEIO, OLD_IMAGEIO, Environment, uv
from tests.experiments.test_bisect import STACK
from tests.test_docs import PAGES, blocks

ENVIRONMENTS = {"good-env": OLD_IMAGEIO, "bad-env": NEW_IMAGEIO}


def pattern_of(shown):
    pattern = ""
    for line in shown.splitlines():
        pieces = map(re.escape, line.split("..."))
        pattern += r"(?:.*\n)*?" if line == "..." else ".*".join(pieces) + r"\n"
    return pattern


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks("console", [page])], ids=lambda page: page.stem
)
def test_a_page_prints_what_it_shows(page):
    session = "".join(blocks("console", [page]))
    for folder in ("examples", "fingerprints"):
        shutil.copytree(ROOT / folder, folder)
    for name, environment in ENVIRONMENTS.items():
        if name in session:
            Path(name).symlink_to(environment.build())
    active = STACK[0].build() if "envaudit try" in session else None
    for step in re.split(r"^\$ envaudit ", session, flags=re.MULTILINE)[1:]:
        command, _, shown = step.partition("\n")
        done = envaudit(*shlex.split(command), env={"COLUMNS": "120", "VIRTUAL_ENV": active})
        assert done.returncode in (0, 1), done.stderr
        assert re.fullmatch(pattern_of(shown), done.stdout), f"{command}\n{done.stdout}"


PROJECT = """
[project]
name = "sales"
version = "1"
requires-python = "==3.11.*"
dependencies = ["numpy", "pandas<3", "pytest"]
"""
SCRIPT = "import pandas\ndef preprocess(): return pandas.Series([1.5, 2.5]).cumsum()\n"


@pytest.mark.parametrize("page", ["README.md", "docs/two-machines.md", "docs/preventing.md"])
def test_a_pages_recipes_work_one_after_another(page):
    """In a healthy project, with the files that they name. test_fleet.py has the other machines."""
    write("pyproject.toml", PROJECT)
    uv("sync", "--python", Environment().interpreter())
    write("mypkg/checks.py", SCRIPT)
    write("test_sales.py", f"{SCRIPT}def test_total(): assert preprocess()[1] == 4")
    for name in ("train.py", "pipeline.py"):
        write(name, f"{SCRIPT}print(preprocess().sum())")
    commands = re.findall(r"^envaudit (.*)", "".join(blocks("sh", [ROOT / page])), re.MULTILINE)
    assert commands
    for command in commands:
        words = shlex.split(command, comments=True)
        envaudit(*words, env={"VIRTUAL_ENV": Path(".venv").absolute()}, input="y\n", status=0)
        if "laptop.json" in words:  # "on each machine"
            shutil.copy("laptop.json", "server.json")


def test_the_workflows_give_the_action_only_inputs_that_it_has():
    known = yaml.safe_load((ROOT / "action.yml").read_text())["inputs"]
    given = re.findall(r"envaudit@main\s+with: (.*)", "".join(blocks("yaml")))
    assert given and all(yaml.safe_load(inputs).keys() <= known.keys() for inputs in given)
