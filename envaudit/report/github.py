"""Annotations for GitHub Actions: one for each cause, since a step may have only ten of each severity."""

from ..findings import Report
from .outline import outline


def render(report: Report, verbose: bool) -> str:
    folded = outline(report, verbose=False)
    lines = [_command("error", "unverified", folded.headline)] if report.verdict == "unverified" else []
    for section in (section for section in folded.sections if section.severity != "note"):
        details = (": ".join(filter(None, pair)) for pair in (*section.rows, *section.remarks))
        lines.append(_command(section.severity, section.title, "\n".join([section.title, *details])))
    return "".join(lines)


def _command(level: str, title: str, message: str) -> str:
    title = _escaped(f"envaudit: {title[:100]}").replace(":", "%3A").replace(",", "%2C")
    return f"::{level} title={title}::{_escaped(message)}\n"


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
