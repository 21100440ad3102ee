"""The manual's sessions, run page by page as a reader would, print what is shown.

In what is shown, `...` stands for any text in a line or, alone, for any lines.
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.command import ROOT, envaudit
from tests.environments import NEW_IMAGEIO, OLD_IMAGEIO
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
