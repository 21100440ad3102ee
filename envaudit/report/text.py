"""The report in a terminal. It reads the same without colour."""

import os
import shutil
import textwrap
from collections.abc import Sequence
from itertools import zip_longest

from ..findings import Report
from .outline import outline
from .sections import Row, Section

_PIPE_SIZE = 120, 24
_NARROWEST = 20
_INDENT, _GAP = "  ", "   "
# ANSI's codes for styles. Importing a library for these would add a quarter to a `diff`.
_BOLD, _DIM, _CYAN, _RED, _GREEN, _YELLOW = "1", "2", "36", "1;31", "1;32", "1;33"
_STYLES = {
    "error": _RED,
    "drift": _RED,
    "fail": _RED,
    "warning": _YELLOW,
    "unverified": _YELLOW,
    "note": _BOLD,
}


def render(report: Report, verbose: bool, terminal: bool) -> str:
    wants_no_colour = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    has_colour = terminal and not wants_no_colour
    screen = _Screen(max(shutil.get_terminal_size(_PIPE_SIZE).columns, _NARROWEST), has_colour)
    folded = outline(report, verbose)
    verdict = screen.styled(f"{folded.verdict}:", _STYLES.get(folded.verdict, _GREEN))
    screen.lines.append(f"{verdict} {folded.headline}")
    for section in folded.sections:
        _add_section(screen, section)
    if folded.tally:
        screen.lines.append("")
        screen.add_paragraph(folded.tally, _DIM)
    if folded.advice:
        screen.lines.append("")
    for label, names in folded.advice:
        screen.add_labelled(label, names, _BOLD)
    for command in folded.commands:
        screen.lines.append(_INDENT + command)  # in one line, to be pasted
    return "".join(line.rstrip(" ") + "\n" for line in screen.lines)


class _Screen:
    """Gathers lines that fit a width."""

    def __init__(self, width: int, has_colour: bool) -> None:
        self.width, self.has_colour = width, has_colour
        self.lines: list[str] = []

    def styled(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.has_colour else text

    def add_paragraph(self, text: str, style: str, indent: str = "") -> None:
        for line in _wrapped(text, self.width - len(indent)):
            self.lines.append(indent + self.styled(line, style))

    def add_labelled(self, label: str, text: str, style: str, indent: str = "") -> None:
        """Add a paragraph in which only the label has the style."""
        first, *rest = _wrapped(f"{label}: {text}", self.width - len(indent))
        end = len(label) + 1
        self.lines.append(indent + self.styled(first[:end], style) + first[end:])
        self.lines += [indent + line for line in rest]

    def add_table(self, rows: Sequence[Row]) -> None:
        """Add two columns, of which the first takes at most a little over half of the width."""
        longest = max(len(label) for label, _ in rows)
        left = min(longest, self.width * 11 // 20) or 1
        right = self.width - len(_INDENT) - left - len(_GAP)
        for label, text in rows:
            label_lines, text_lines = _wrapped(label, left), _wrapped(text, right)
            for label_line, text_line in zip_longest(label_lines, text_lines, fillvalue=""):
                cell = self.styled(label_line.ljust(left), _CYAN)
                self.lines.append(_INDENT + cell + _GAP + text_line)


def _add_section(screen: _Screen, section: Section) -> None:
    screen.lines.append("")
    screen.add_labelled(section.severity, section.title, _STYLES[section.severity])
    if section.line and section.line.text:
        screen.add_paragraph(section.line.text, _BOLD, _INDENT)
    if section.rows:
        screen.add_table(section.rows)
    for label, remark in section.remarks:
        if label:
            screen.add_labelled(label, remark, _BOLD, _INDENT)
        else:
            screen.add_paragraph(remark, _DIM, _INDENT)


def _wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, width, break_on_hyphens=False)
