"""Folds a report for people: a headline, a section for each cause, and a tally."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..findings import Advice, Finding, Report, listing
from ..severity import SEVERITIES
from .printable import printable
from .sections import (
    Row,
    Section,
    machines_of,
    printable_rows,
    probes_beside_a_run,
    section_of,
    what_differs_by_hardware,
)
from .tally import is_tallied, tally

_ROWS_OF_THE_FIRST_SECTION, _ROWS_OF_A_LATER_SECTION = 4, 2
_MOST_GROUPS = 12
_JUDGED = "the recorded run is the judge"
_HEADLINES = {
    "identical": "{} are identical in all that was measured",
    "compatible": "{} compute alike",
    "drift": "{} do not compute alike",
    "pass": "no errors in {}",
    "fail": "errors in {}",
    "proven": "{} is found",
    "unverified": "too little could be measured to judge {}",
}


class Outline(NamedTuple):
    verdict: str
    headline: str
    sections: list[Section]
    tally: str
    advice: Sequence[Row] = ()  # on an upgrade
    commands: Sequence[str] = ()


def outline(report: Report, verbose: bool) -> Outline:
    """Return what every view for people shows. Unless it is `verbose`, that fits a screen."""
    if report.findings and report.findings[0].code == "other-platform":
        return Outline(report.verdict, printable(report.findings[0].message), [], "")
    is_comparison = len(report.sides) > 1
    # Where a side has no results, as a list has none, only the changed packages can be shown.
    is_of_lists = is_comparison and not all(
        side.results or side.recording for _, side in report.evidence
    )
    shown = list(report.findings if verbose or is_of_lists else _worth_a_row(report.findings))
    if is_of_lists:
        shown.sort(key=lambda each: (SEVERITIES.index(each.severity), each.code != "version"))
    by_hardware = [each for each in shown if "by hardware" in each.circumstances and not verbose]
    groups: dict[tuple[str, ...], list[Finding]] = {}
    for finding in shown:
        if "by hardware" in finding.circumstances and not verbose:
            continue
        groups.setdefault(_section_key(finding), []).append(finding)

    sections: list[Section] = []
    for group in groups.values():
        most_rows = _ROWS_OF_A_LATER_SECTION if sections else _ROWS_OF_THE_FIRST_SECTION
        if verbose or (is_of_lists and group[0].code in ("version", "build")):
            most_rows = len(group)
        if _JUDGED in group[0].circumstances:
            sections.append(probes_beside_a_run(group, verbose))
            continue
        may_bisect = is_comparison and not sections and not report.advice
        sections.append(section_of(group, most_rows, is_comparison, may_bisect))
    if by_hardware:
        sections.append(what_differs_by_hardware(by_hardware))
    if len(report.groups) > 1:
        sections.append(_groups_of_machines(report))
    headline = _odd_ones(report) or _HEADLINES[report.verdict].format(" and ".join(report.sides))
    last_line = tally(report, verbose or is_of_lists)
    folded = Outline(report.verdict, printable(headline), sections, printable(last_line))
    if report.advice:
        commands = list(map(printable, report.advice.commands))
        return folded._replace(
            advice=printable_rows(list(_rows_of(report.advice))), commands=commands
        )
    return folded


def _rows_of(advice: Advice) -> Iterator[Row]:
    lists = {"safe to take": advice.safe, "hold back": advice.held, "untested": advice.untested}
    for label, releases in lists.items():
        names = [f"{each.name} {each.version or '(leave it out)'}" for each in releases]
        if names:
            yield label, ", ".join(names)


def _worth_a_row(findings: Sequence[Finding]) -> Iterator[Finding]:
    drifted = {(finding.device, finding.subject) for finding in findings if finding.code == "drift"}
    for finding in findings:
        if finding.code == "wrong-result" and (finding.device, finding.subject) in drifted:
            continue  # the finding of drift already says which side is wrong
        if not is_tallied(finding) and "untested" not in finding.circumstances:
            yield finding


def _odd_ones(report: Report) -> str:
    """Return a fleet's headline if a few machines differ from most, and else ""."""
    if report.verdict != "drift" or any(each.code == "no-majority" for each in report.findings):
        return ""
    errors = [finding for finding in report.findings if finding.severity == "error"]
    faulted = {finding.machines[0] for finding in errors if finding.machines}
    odd = [group for group in report.groups[1:] if group.members[0] in faulted]
    names = [name for group in odd for name in group.members]
    if not names:
        return ""
    differ, they_have = ("differs", "it has") if len(names) == 1 else ("differ", "they have")
    headline = f"{listing(names)} {differ} from the other {report.counts['machines'] - len(names)}"
    if len(odd) == 1 and odd[0].shares:
        headline += f"; only {they_have} {odd[0].shares[0]}"
    return headline


def _groups_of_machines(report: Report) -> Section:
    rows: list[Row] = []
    for group in report.groups[:_MOST_GROUPS]:
        otherwise = "nothing recorded sets it apart" if rows else "the largest"
        rows.append((listing(group.members), group.verdict or ", ".join(group.shares) or otherwise))
    remarks = []
    if len(report.groups) > len(rows):
        remarks.append(("", f"{len(report.groups) - len(rows)} more in the JSON"))
    return Section(
        "note", f"{len(report.groups)} groups of machines", printable_rows(rows), remarks
    )


def _section_key(finding: Finding) -> tuple[str, ...]:
    """Findings with the same key share a section."""
    if _JUDGED in finding.circumstances:
        return finding.severity, _JUDGED
    is_a_root = finding.line is not None and finding.severity == "error"
    if is_a_root or finding.step is not None or finding.code in ("culprit", "inconclusive"):
        return finding.severity, finding.code, finding.subject, finding.message
    machines = machines_of(finding)
    if finding.suspects:
        return finding.severity, machines, finding.cause
    if finding.code == "not-measured":  # for various reasons, each with its own next step
        return finding.severity, machines, finding.code, finding.fix
    return finding.severity, machines, finding.code, ""
