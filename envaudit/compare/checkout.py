"""Reads the lines that findings name from the checkout at hand. No file stores source text."""

import json
import os
import tokenize
from functools import cache

from msgspec.structs import replace

from ..findings import Finding, Line, Report
from ..values.seals import Key

_LARGEST = 32 << 20


def with_source_lines(report: Report) -> Report:
    """Return the report with the text of each line whose file here is the one that was recorded."""
    read = cache(_text_of)

    def completed(finding: Finding) -> Finding:
        line = finding.line
        if line is None:
            return finding
        return replace(finding, line=replace(line, text=_line_in(read(line.file, line.cell), line)))

    return replace(report, findings=tuple(map(completed, report.findings)))


def _line_in(text: str, line: Line) -> str:
    # The digest also keeps a stranger's recording from having any other file shown.
    key = Key.of_code(text, os.environ.get("ENVAUDIT_KEY", ""))
    lines = text.split("\n")
    if key.digest_of_lines(text) != line.digest or not 0 < line.number <= len(lines):
        return ""
    return lines[line.number - 1].strip()


def _text_of(file: str, cell: int) -> str:
    try:
        if not os.path.isfile(file) or os.path.getsize(file) > _LARGEST:
            return ""
        with tokenize.open(file) as stream:
            return (
                "".join(json.load(stream)["cells"][cell - 1]["source"]) if cell else stream.read()
            )
    except (OSError, ValueError, SyntaxError, LookupError, TypeError, RecursionError):
        return ""  # the line is still named
