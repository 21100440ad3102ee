"""The report for a pull request, an issue or a job summary."""

import re

from ..findings import Report
from .outline import outline


def render(report: Report, verbose: bool) -> str:
    folded = outline(report, verbose)
    blocks = [f"## envaudit {folded.verdict}: {_escaped(folded.headline)}"]
    for section in folded.sections:
        blocks.append(f"### {section.severity}: {_escaped(section.title)}")
        if section.rows:
            rows = (f"| {_escaped(label)} | {_escaped(message)} |" for label, message in section.rows)
            blocks.append("\n".join(["| Where | What |", "|---|---|", *rows]))
        blocks.append(
            "\n".join(
                f"- {f'**{_escaped(label)}:** ' if label else ''}{_escaped(remark)}"
                for label, remark in section.remarks
            )
        )
    return "\n\n".join(filter(None, [*blocks, _escaped(folded.tally)])) + "\n"


def _escaped(text: str) -> str:
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("@", "@&#8203;")
    return re.sub(r"[\\`*_\[\]|~$]", r"\\\g<0>", text)
