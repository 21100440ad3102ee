"""Draws the manual's two pictures again, from today's output: python -m docs.pictures"""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from envaudit import diff
from envaudit.report import render
from tests.command import EXAMPLES, ROOT, envaudit
from tests.environments import NEW_IMAGEIO, OLD_IMAGEIO

HERE = Path(__file__).parent
COLUMNS = 110


def photograph(page, name, width, height):
    options = [
        "--headless",
        "--disable-gpu",
        "--disable-background-networking",
        "--hide-scrollbars",
    ]
    options += [f"--user-data-dir={page.parent}/profile", f"--window-size={width},{height}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.append("--no-sandbox")
    command = [shutil.which("chromium"), *options, f"--screenshot={HERE / name}", page.as_uri()]
    subprocess.run(command, check=True, capture_output=True)


def terminal(folder):
    files = folder / "laptop.json", folder / "server.json"
    for file, environment in zip(files, (OLD_IMAGEIO, NEW_IMAGEIO), strict=True):
        target = ("--python", environment.build(), "-o", file)
        envaudit("record", *target, "examples/few_shot.py", cwd=ROOT)
    os.environ.update(COLUMNS=str(COLUMNS), NO_COLOR="", TERM="xterm")
    text = render(diff(*files), "text", terminal=True)
    console = Console(record=True, width=COLUMNS)
    console.print(Text.from_ansi(f"$ envaudit diff laptop.json server.json\n{text}"))
    console.save_html(folder / "terminal.html", theme=MONOKAI)
    photograph(folder / "terminal.html", "terminal.png", 1100, 19 * text.count("\n") + 70)


def page(folder):
    pair = sorted(EXAMPLES.glob("imageio*"))
    envaudit("diff", *pair, "--format", "html", "-o", folder / "page.html", status=1)
    photograph(folder / "page.html", "page.png", 1100, 900)


with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
    terminal(Path(temporary))
    page(Path(temporary))
