"""Words one section of a report: findings with one cause, why, and what to do."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from ..findings import Finding, Line, listing
from ..severity import Severity
from ..values.dtypes import is_16_bit_float
from .printable import printable

_LONGEST_CALL = 110

Row = tuple[str, str]  # a label, which may be empty, and its text


class Section(NamedTuple):
    severity: Severity
    title: str
    rows: list[Row]
    remarks: list[Row]
    line: Line | None = None  # of the user's code


def machines_of(finding: Finding) -> str:
    """Return the machines that a finding is about, unless its subject already says so."""
    return "" if finding.machines == (finding.subject,) else listing(finding.machines)


def section_of(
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
    if machines := machines_of(first):
        title = f"on {machines}, {title}"
    remarks += _explanation(first, is_comparison)
    if may_bisect and first.suspects and first.suspects[0].is_release:
        remarks.append(("prove it", "envaudit bisect GOOD BAD, in the bad environment"))
    line = first.line if len(group) == 1 else None
    if line:
        line = replace(line, file=printable(line.file), text=printable(line.text))
    return Section(
        first.severity, printable(title), printable_rows(rows), printable_rows(remarks), line
    )


def probes_beside_a_run(group: list[Finding], verbose: bool) -> Section:
    causes = listing(list(dict.fromkeys(filter(None, (finding.cause for finding in group)))))
    count = "1 probe differs" if len(group) == 1 else f"{len(group)} probes differ"
    title = f"{count}, from {causes}" if causes else count
    rows = [(_label(finding), finding.message) for finding in group if verbose]
    remark = "only what differs in your own code is an error"
    remarks = [("", remark if verbose else f"{remark}; -v lists them")]
    return Section(group[0].severity, printable(title), printable_rows(rows), remarks)


def what_differs_by_hardware(findings: list[Finding]) -> Section:
    """Healthy machines differ in these, so they get a line and no alarm."""
    changes = [each.suspects[0].change for each in findings if each.suspects]
    which = f" ({changes[0]})" if changes and changes[0] else ""
    count = len({finding.subject for finding in findings})
    results = "1 result depends" if count == 1 else f"{count} results depend"
    example = min(map(_label, findings), key=len)
    title = f"{results} on the hardware{which}, such as {example}; -v lists all"
    remedies = list(dict.fromkeys(finding.fix for finding in findings if finding.fix))
    remarks = [("if that matters to you", "; ".join(remedies))] if remedies else []
    return Section("note", printable(title), [], printable_rows(remarks))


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


def printable_rows(lines: list[Row]) -> list[Row]:
    return [(printable(label), printable(text)) for label, text in lines]
