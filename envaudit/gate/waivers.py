"""A waiver covers the difference that was accepted, not what that probe or package does later."""

import datetime
import json
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from ..findings import Finding, Report
from ..fingerprint import Fingerprint
from .policy import Waiver
from .tokens import token_of

_TOKENS_IN_A_LINE = 6


def with_waivers(
    findings: Iterable[Finding], live: Fingerprint, waivers: tuple[Waiver, ...]
) -> Iterator[Finding]:
    """Yield each finding with its token and any waiver's reason, and then the idle waivers."""
    today = datetime.date.today()
    expired = [waiver for waiver in waivers if waiver.expires and waiver.expires < today]
    in_force = [waiver for waiver in waivers if waiver not in expired]
    used = set()
    for finding in findings:
        if finding.severity != "note":
            token = token_of(finding, live)
            finding = replace(finding, difference=str(token))
            for waiver in in_force:
                if any(map(token.matches, waiver.differences)):
                    finding = replace(finding, waived=waiver.reason)
                    used.add(waiver)
                    break
        yield finding
    for waiver in expired:
        message = f"expired on {waiver.expires}: {waiver.reason}"
        yield Finding("expired-waiver", "waiver", message, fix="renew it or remove it")
    for waiver in in_force:
        if waiver not in used:
            yield Finding("unused-waiver", "waiver", f"covers nothing here: {waiver.reason}")


def proposed_waivers(report: Report) -> str:
    """Return YAML that accepts the report's errors: a waiver for each cause, without its reason."""
    tokens_of: dict[str, list[str]] = {}
    for finding in report.findings:
        if finding.severity == "error" and finding.difference:
            tokens_of.setdefault(finding.cause or finding.subject, []).append(finding.difference)
    lines = ["waivers:"]
    for cause, tokens in tokens_of.items():
        lines.append(f"  - reason:  # say why this change of {json.dumps(cause)} is accepted")
        lines.append("    differences: [")
        for start in range(0, len(tokens), _TOKENS_IN_A_LINE):
            row = ", ".join(map(json.dumps, tokens[start : start + _TOKENS_IN_A_LINE]))
            lines.append(f"      {row},")
        lines.append("    ]")
    return "\n".join(lines) + "\n"
