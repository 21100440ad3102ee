"""The report for a pull request, an issue or a job summary."""

import html
import re

from ..findings import Report
from .outline import outline


def render(report: Report, verbose: bool) -> str:
    folded = outline(report, verbose)
    blocks = [f"## envaudit {folded.verdict}: {_escaped(folded.headline)}"]
    for section in folded.sections:
        blocks.append(f"### {section.severity}: {_escaped(section.title)}")
        if section.line and section.line.text:
            blocks.append(f"    {section.line.text}")  # an indented block needs no escaping
        if section.rows:
            rows = [f"| {_escaped(where)} | {_escaped(what)} |" for where, what in section.rows]
            blocks.append("\n".join(["| Where | What |", "|---|---|", *rows]))
        remarks = []
        for label, remark in section.remarks:
            introduction = f"**{_escaped(label)}:** " if label else ""
            remarks.append(f"- {introduction}{_escaped(remark)}")
        blocks.append("\n".join(remarks))
    blocks.append(_escaped(folded.tally))
    blocks += [f"**{label}:** {_escaped(names)}" for label, names in folded.advice]
    blocks.append("\n".join(f"    {command}" for command in folded.commands))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _escaped(text: str) -> str:
    """Return text that makes no markup, and mentions nobody."""
    text = html.escape(text, quote=False).replace("@", "@&#8203;")
    return re.sub(r"[\\`*_\[\]|~$]", r"\\\g<0>", text)
