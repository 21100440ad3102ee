"""Annotations for GitHub Actions: one for each cause, as a step may have only ten of a kind."""

from ..findings import Line, Report
from .outline import outline


def render(report: Report, verbose: bool) -> str:
    folded = outline(report, verbose=False)
    lines = []
    if report.verdict == "unverified":
        lines.append(_command("error", "unverified", folded.headline))
    for section in folded.sections:
        if section.severity != "note":
            details = [": ".join(filter(None, pair)) for pair in (*section.rows, *section.remarks)]
            message = "\n".join([section.title, *details])
            lines.append(_command(section.severity, section.title, message, section.line))
    return "".join(lines)


def _command(level: str, title: str, message: str, line: Line | None = None) -> str:
    properties = f"title={_property(f'envaudit: {title[:100]}')}"
    if line:
        properties += f",file={_property(line.file)}"
        if not line.cell:  # a cell's line is not one of the notebook's file
            properties += f",line={line.number}"
    return f"::{level} {properties}::{_escaped(message)}\n"


def _property(text: str) -> str:
    return _escaped(text).replace(":", "%3A").replace(",", "%2C")


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
