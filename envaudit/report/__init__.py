"""Views of a report. Each is a module with `render`, imported only when chosen."""

import re
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..findings import Report

FORMATS = ("text", "json", "markdown", "junit", "html")


def render(report: "Report", format: str, verbose: bool = False, terminal: bool = False) -> str:
    """Return a report in one of FORMATS, or as "github" annotations."""
    view = import_module(f".{format}", __name__)
    if format == "text":
        text: str = view.render(report, verbose, terminal)
    else:
        text = view.render(report, verbose)
    if format == "github":
        return text
    # A CI runner obeys a line that starts with `::`, and wrapping can put a stranger's text there.
    return re.sub(r"(?m)^(\s*):(?=:)", r"\1: ", text)
