"""Folds a report for people: a headline, a section for each cause, and a tally. The views only dress it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..findings import SEVERITIES, Finding, Report, Severity, listing
from .printable import printable
from .tally import is_tallied, tally

_ROWS = (4, 2)  # for the first section, and for each later one
_MOST_GROUPS = 12
_HEADLINES = {
    "identical": "{} are identical in all that was measured",
    "compatible": "{} compute alike",
    "drift": "{} do not compute alike",
    "pass": "no errors in {}",
    "fail": "errors in {}",
    "proven": "{} is found",
    "unverified": "too little could be measured to judge {}",
}


class Section(NamedTuple):
    severity: Severity
    title: str
    rows: list[tuple[str, str]]
    remarks: list[tuple[str, str]]


class Outline(NamedTuple):
    verdict: str
    headline: str
    sections: list[Section]
    tally: str


def outline(report: Report, verbose: bool) -> Outline:
    if report.findings and report.findings[0].code == "other-platform":
        return Outline(report.verdict, printable(report.findings[0].message), [], "")
    groups: dict[tuple[str, ...], list[Finding]] = {}
    # Where a side has no results, as a list has none, the changed packages are all that there is to show.
    is_of_lists = len(report.sides) == 2 and not all(side.results for _, side in report.evidence)
    shown = list(report.findings if verbose or is_of_lists else _worth_a_row(report.findings))
    if is_of_lists:
        shown.sort(key=lambda finding: (SEVERITIES.index(finding.severity), finding.code != "version"))
    for finding in shown:
        groups.setdefault(_group_of(finding), []).append(finding)
    sections = []
    for index, group in enumerate(groups.values()):
        shows_all = verbose or (is_of_lists and group[0].code in ("version", "build"))
        sections.append(_section(group, None if shows_all else _ROWS[index > 0], len(report.sides) > 1))
    headline = _odd_ones(report) or _HEADLINES[report.verdict].format(" and ".join(report.sides))
    if len(report.groups) > 1:
        sections.append(_groups(report))
    return Outline(report.verdict, printable(headline), sections, printable(tally(report, verbose or is_of_lists)))


def _worth_a_row(findings: Sequence[Finding]) -> Iterator[Finding]:
    drifted = {(finding.device, finding.subject) for finding in findings if finding.code == "drift"}
    for finding in findings:
        # A drift finding already says which side is wrong.
        is_repeated = finding.code == "wrong-result" and (finding.device, finding.subject) in drifted
        if not is_repeated and not is_tallied(finding):
            yield finding


def _odd_ones(report: Report) -> str:
    faulted = {finding.machines[0] for finding in report.findings if finding.machines and finding.severity == "error"}
    odd = [group for group in report.groups[1:] if group.members[0] in faulted]
    if report.verdict != "drift" or not odd or any(finding.code == "no-majority" for finding in report.findings):
        return ""
    names = [name for group in odd for name in group.members]
    verb, they = ("differs", "it has") if len(names) == 1 else ("differ", "they have")
    shared = f"; only {they} {odd[0].shares[0]}" if len(odd) == 1 and odd[0].shares else ""
    return f"{listing(names)} {verb} from the other {report.counts['machines'] - len(names)}{shared}"


def _groups(report: Report) -> Section:
    rows = []
    for index, group in enumerate(report.groups[:_MOST_GROUPS]):
        otherwise = "nothing recorded sets it apart" if index else "the largest"
        rows.append((listing(group.members), group.verdict or ", ".join(group.shares) or otherwise))
    rest = [("", f"{len(report.groups) - _MOST_GROUPS} more in the JSON")] if len(report.groups) > _MOST_GROUPS else []
    return Section("note", f"{len(report.groups)} groups of machines", _printable_pairs(rows), rest)


def _group_of(finding: Finding) -> tuple[str, ...]:
    if finding.step is not None or finding.code in ("culprit", "inconclusive"):
        return finding.severity, finding.code, finding.subject, finding.message
    machine = finding.machines[0] if finding.machines and finding.machines != (finding.subject,) else ""
    return finding.severity, machine, finding.cause, "" if finding.suspects else finding.code


def _section(group: list[Finding], most: int | None, is_comparison: bool) -> Section:
    first = group[0]
    if len(group) == 1 and not first.call:
        title, rows, shown = f"{first.subject}: {first.message}", [], group
    else:
        shown = _varied(group, most) if most else group
        title, rows = _title(group), [(_label(finding), finding.message) for finding in shown]
    remarks = [("", f"{len(group) - len(shown)} more with -v")] if len(group) > len(shown) else []
    remarks += _remarks(first, is_comparison, is_first=most == _ROWS[0])
    if first.machines and first.machines != (first.subject,):
        title = f"on {listing(first.machines)}, {title}"
    return Section(first.severity, printable(title), _printable_pairs(rows), _printable_pairs(remarks))


def _title(group: list[Finding]) -> str:
    first, count = group[0], len({(finding.device, finding.subject) for finding in group})
    results = f"{count} result{'s' * (count > 1)}"
    if first.step is not None:
        return f"the recorded runs {'part' if first.severity != 'note' else 'differ by rounding'} at step {first.step}"
    if first.suspects and first.suspects[0].is_guess:
        return f"{first.code} in {results}, perhaps from {first.cause} {first.suspects[0].change}".strip()
    if first.suspects:
        return " ".join(filter(None, (first.cause, first.suspects[0].change, f"changes {results}")))
    return f"{first.code} in {results}" if first.call else f"{first.code} ({len(group)})"


def _remarks(first: Finding, is_comparison: bool, is_first: bool) -> Iterator[tuple[str, str]]:
    if first.suspects:
        others = ", ".join(suspect.name for suspect in first.suspects[1:])
        suspect = first.suspects[0]
        change = suspect.change if first.step is not None else ""  # a title gives it otherwise
        label = f"{'a guess,' if suspect.is_guess else 'why'} {suspect.name} {change}".strip()
        yield label, suspect.why + (f"; less likely: {others}" if others else "")
    elif is_comparison and first.code == "drift":
        yield "why", "unexplained: no recorded difference accounts for it; --deep also looks for edited files"
    if first.known and first.code != "known-change":
        yield "known", first.known
    is_generic = first.suspects and not first.known and first.code in ("drift", "wrong-result", "crash")
    steps = [
        f"make {first.cause} the same on both sides" if is_generic and first.cause != "the machine" else "",
        first.fix,
    ]
    if any(steps):
        yield "next", ", or ".join(filter(None, steps))
    if is_first and is_comparison and first.suspects and first.suspects[0].change[:1].isdigit():
        yield "prove it", "envaudit bisect GOOD BAD, in the bad environment"


def _varied(group: list[Finding], most: int) -> list[Finding]:
    """One change shows through many entry points, so prefer findings that say something new."""
    novel: dict[str, Finding] = {}
    for finding in group:
        novel.setdefault(finding.message, finding)
    return list(novel.values())[:most] if len(group) > most else group


def _label(finding: Finding) -> str:
    dtype = finding.subject.rpartition(".")[2]
    context = [word for word in (dtype if dtype.endswith("float16") else "", finding.device) if word not in ("", "cpu")]
    call = finding.call if len(finding.call) <= 110 else finding.subject
    return (call + (f" [{', '.join(context)}]" if context else "")) if call else finding.subject


def _printable_pairs(pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(printable(label), printable(text)) for label, text in pairs]
