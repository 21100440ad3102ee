"""Views of a report. Each is a module with `render`, imported only when chosen."""

import re
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..findings import Report

FORMATS = ("text", "json", "markdown", "junit", "html")


def render(report: "Report", format: str, verbose: bool = False, terminal: bool = False) -> str:
    view = import_module(f".{format}", __name__)
    text: str = view.render(report, verbose, terminal) if format == "text" else view.render(report, verbose)
    # A CI runner obeys a line that starts with `::`, and wrapping can bring a stranger's text there.
    return text if format == "github" else re.sub(r"(?m)^(\s*):(?=:)", r"\1: ", text)
