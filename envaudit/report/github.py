"""Annotations for GitHub Actions: one for each cause, as a step may have only ten of a kind."""

from ..findings import Report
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
            lines.append(_command(section.severity, section.title, message))
    return "".join(lines)


def _command(level: str, title: str, message: str) -> str:
    title = _escaped(f"envaudit: {title[:100]}").replace(":", "%3A").replace(",", "%2C")
    return f"::{level} title={title}::{_escaped(message)}\n"


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
