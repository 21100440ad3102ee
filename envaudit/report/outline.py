"""Folds a report for people: a headline, a section for each cause, and a tally."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ..findings import Advice, Finding, Line, Report, listing
from ..severity import SEVERITIES, Severity
from ..values.dtypes import is_16_bit_float
from .printable import printable
from .tally import is_tallied, tally

_ROWS_OF_THE_FIRST_SECTION, _ROWS_OF_A_LATER_SECTION = 4, 2
_MOST_GROUPS = 12
_LONGEST_CALL = 110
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

Row = tuple[str, str]  # a label, which may be empty, and its text


class Section(NamedTuple):
    severity: Severity
    title: str
    rows: list[Row]
    remarks: list[Row]
    line: Line | None = None  # of the user's code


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
            sections.append(_probes_beside_a_run(group, verbose))
            continue
        may_bisect = is_comparison and not sections and not report.advice
        sections.append(_section(group, most_rows, is_comparison, may_bisect))
    if by_hardware:
        sections.append(_what_differs_by_hardware(by_hardware))
    if len(report.groups) > 1:
        sections.append(_groups_of_machines(report))
    headline = _odd_ones(report) or _HEADLINES[report.verdict].format(" and ".join(report.sides))
    last_line = tally(report, verbose or is_of_lists)
    folded = Outline(report.verdict, printable(headline), sections, printable(last_line))
    if report.advice:
        commands = list(map(printable, report.advice.commands))
        return folded._replace(advice=_printable(list(_rows_of(report.advice))), commands=commands)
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
    return Section("note", f"{len(report.groups)} groups of machines", _printable(rows), remarks)


def _section_key(finding: Finding) -> tuple[str, ...]:
    """Findings with the same key share a section."""
    if _JUDGED in finding.circumstances:
        return finding.severity, _JUDGED
    is_a_root = finding.line is not None and finding.severity == "error"
    if is_a_root or finding.step is not None or finding.code in ("culprit", "inconclusive"):
        return finding.severity, finding.code, finding.subject, finding.message
    machines = _machines_of(finding)
    if finding.suspects:
        return finding.severity, machines, finding.cause
    if finding.code == "not-measured":  # for various reasons, each with its own next step
        return finding.severity, machines, finding.code, finding.fix
    return finding.severity, machines, finding.code, ""


def _machines_of(finding: Finding) -> str:
    """Return the machines that a finding is about, unless its subject already says so."""
    return "" if finding.machines == (finding.subject,) else listing(finding.machines)


def _section(
    group: list[Finding], most_rows: int, is_comparison: bool, may_bisect: bool
) -> Section:
    first = group[0]
    rows: list[Row] = []
    remarks: list[Row] = []
    if len(group) == 1 and not first.call:
        title = f"{first.subject}: {first.message}"
    else:
        title = _title(group)
        rows = [(_label(finding), finding.message) for finding in _varied(group, most_rows)]
        if len(rows) < len(group):
            remarks.append(("", f"{len(group) - len(rows)} more with -v"))
    if machines := _machines_of(first):
        title = f"on {machines}, {title}"
    remarks += _explanation(first, is_comparison)
    if may_bisect and first.suspects and first.suspects[0].is_release:
        remarks.append(("prove it", "envaudit bisect GOOD BAD, in the bad environment"))
    line = first.line if len(group) == 1 else None
    if line:
        line = replace(line, file=printable(line.file), text=printable(line.text))
    return Section(first.severity, printable(title), _printable(rows), _printable(remarks), line)


def _probes_beside_a_run(group: list[Finding], verbose: bool) -> Section:
    causes = listing(list(dict.fromkeys(filter(None, (finding.cause for finding in group)))))
    count = "1 probe differs" if len(group) == 1 else f"{len(group)} probes differ"
    title = f"{count}, from {causes}" if causes else count
    rows = [(_label(finding), finding.message) for finding in group if verbose]
    remark = "only what differs in your own code is an error"
    remarks = [("", remark if verbose else f"{remark}; -v lists them")]
    return Section(group[0].severity, printable(title), _printable(rows), remarks)


def _what_differs_by_hardware(findings: list[Finding]) -> Section:
    """Healthy machines differ in these, so they get a line and no alarm."""
    changes = [each.suspects[0].change for each in findings if each.suspects]
    which = f" ({changes[0]})" if changes and changes[0] else ""
    count = len({finding.subject for finding in findings})
    results = "1 result depends" if count == 1 else f"{count} results depend"
    example = min(map(_label, findings), key=len)
    title = f"{results} on the hardware{which}, such as {example}; -v lists all"
    remedies = list(dict.fromkeys(finding.fix for finding in findings if finding.fix))
    remarks = [("if that matters to you", "; ".join(remedies))] if remedies else []
    return Section("note", printable(title), [], _printable(remarks))


def _title(group: list[Finding]) -> str:
    first = group[0]
    if "values agree" in first.circumstances:
        return f"the models work in another way at step {first.step}, with the same results"
    if first.step is not None:
        verb = "differ by rounding" if first.code == "rounding" else "first differ"
        return f"the models {verb} at step {first.step}"
    if first.code == "harmless":
        lines = "1 line gives" if len(group) == 1 else f"{len(group)} lines give"
        return f"{lines} something else, and no result differs because of it"
    if first.line and not first.device:
        what = "rounding is magnified" if first.code == "rounding" else "the results first differ"
        return f"{what} at {first.subject}"
    count = len({(finding.device, finding.subject) for finding in group})
    results = "1 result" if count == 1 else f"{count} results"
    if first.suspects:
        suspect = f"{first.cause} {first.suspects[0].change}".strip()
        if first.suspects[0].is_guess:
            return f"{first.code} in {results}, perhaps from {suspect}"
        return f"{suspect} changes {results}"
    return f"{first.code} in {results}" if first.call else f"{first.code} ({len(group)})"


def _explanation(finding: Finding, is_comparison: bool) -> Iterator[Row]:
    """Yield why it may have happened, what is known of it, and what to do."""
    if finding.suspects:
        suspect, *others = finding.suspects
        label = f"a guess, {suspect.name}" if suspect.is_guess else f"why {suspect.name}"
        is_in_a_run = finding.step is not None or (finding.line and not finding.device)
        if is_in_a_run:  # whose title does not give the change
            label = f"{label} {suspect.change}".strip()
        less_likely = ", ".join(other.name for other in others)
        yield label, f"{suspect.why}; less likely: {less_likely}" if others else suspect.why
    elif is_comparison and finding.code == "drift" and _is_unexplained(finding):
        why = "unexplained: no recorded difference accounts for it"
        yield "why", f"{why}; --deep also looks for edited files"
    if finding.known and finding.code != "known-change":
        yield "likely" if finding.line else "known", finding.known
    if finding.reaches:
        yield "reaches", ", ".join(finding.reaches)

    steps = [finding.fix] if finding.fix else []
    has_no_remedy = not finding.known and finding.code in ("drift", "wrong-result", "crash")
    is_pinned = finding.line is not None and not finding.device and bool(finding.fix)
    can_be_changed = bool(finding.suspects) and not finding.suspects[0].is_hardware
    if has_no_remedy and not is_pinned and can_be_changed:
        steps.insert(0, f"make {finding.cause} the same on both sides")
    if steps:
        yield "next", ", or ".join(steps)


def _is_unexplained(finding: Finding) -> bool:
    """Of a finding with no suspect. One in a recorded run may name another kind of cause."""
    is_explained = "values agree" in finding.circumstances or (finding.line and finding.fix)
    return bool(finding.device) or not is_explained


def _varied(group: list[Finding], most: int) -> list[Finding]:
    """One change shows through many entry points, so prefer findings that say something new."""
    if len(group) <= most:
        return group
    by_message: dict[str, Finding] = {}
    for finding in group:
        by_message.setdefault(finding.message, finding)
    return list(by_message.values())[:most]


def _label(finding: Finding) -> str:
    """Return the call, with any dtype and device that are not the usual ones."""
    if not finding.call:
        return finding.subject
    label = finding.call if len(finding.call) <= _LONGEST_CALL else finding.subject
    context = [finding.dtype] if is_16_bit_float(finding.dtype) else []
    if finding.device not in ("", "cpu"):
        context.append(finding.device)
    return f"{label} [{', '.join(context)}]" if context else label


def _printable(lines: list[Row]) -> list[Row]:
    return [(printable(label), printable(text)) for label, text in lines]
