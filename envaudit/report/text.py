"""The report in a terminal. It reads the same without colour."""

import io
import shutil

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from ..findings import Report
from .outline import outline
from .sections import Section

_PIPE_SIZE = 120, 24
_STYLES = {
    "error": "bold red",
    "drift": "bold red",
    "fail": "bold red",
    "warning": "bold yellow",
    "unverified": "bold yellow",
    "note": "bold",
}


def render(report: Report, verbose: bool, terminal: bool) -> str:
    # rich would take COLUMNS=0, which containers set, at its word and print nothing.
    width = shutil.get_terminal_size(_PIPE_SIZE).columns
    console = Console(file=None if terminal else io.StringIO(), width=width)
    folded = outline(report, verbose)
    headline = _labelled(folded.verdict, folded.headline, _STYLES.get(folded.verdict, "bold green"))
    with console.capture() as captured:
        console.print(headline, soft_wrap=True)
        for section in folded.sections:
            _print_section(console, section)
        if folded.tally:
            console.print(Text(f"\n{folded.tally}", "dim"))
        if folded.advice:
            console.print()
        for label, names in folded.advice:
            console.print(_labelled(label, names, "bold"))
        for command in folded.commands:
            console.print(Text(f"  {command}"), soft_wrap=True)  # in one line, to be pasted
    return "".join(line.rstrip(" ") + "\n" for line in captured.get().splitlines())


def _print_section(console: Console, section: Section) -> None:
    console.print()
    console.print(_labelled(section.severity, section.title, _STYLES[section.severity]))
    if section.line and section.line.text:
        console.print(Padding.indent(Text(section.line.text, "bold"), 2))
    table = Table.grid(padding=(0, 3))
    table.add_column(style="cyan", overflow="fold", max_width=console.width * 11 // 20)
    table.add_column(overflow="fold")
    for label, message in section.rows:
        table.add_row(Text(label), Text(message))
    if section.rows:
        console.print(Padding.indent(table, 2))
    for label, remark in section.remarks:
        line = _labelled(label, remark, "bold") if label else Text(remark, "dim")
        console.print(Padding.indent(line, 2))


def _labelled(label: str, text: str, style: str) -> Text:
    return Text.assemble((f"{label}: ", style), text)
