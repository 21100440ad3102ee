"""A report's last line, which counts what needs no row of its own."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from ..findings import Finding, Report, listing
from ..inspector.libraries import AUDITED_PACKAGES

_KINDS = {"version": "packages", "build": "packages", "setting": "settings", "platform": "platform"}
_LONE_COUNTS = {"machines": "machines compared", "trials": "trials", "measured": "results measured"}
_LATER_COUNTS = {
    "recorded": "recorded events agree",
    "drift": "drift",
    "unsupported": "not available",
    "unrepeatable": "not repeatable",
}


def is_tallied(finding: Finding) -> bool:
    return finding.severity == "note" and (bool(finding.waived) or finding.code in ("rounding", *_KINDS))


def tally(report: Report, verbose: bool) -> str:
    for key, words in _LONE_COUNTS.items():
        if key in report.counts:
            return f"{report.counts[key]} {words}"
    if not any(report.counts.values()):
        return ""
    notes = list(filter(is_tallied, report.findings))
    others = "" if verbose else _other_differences(notes, {finding.cause for finding in report.findings})
    return ", ".join(_comparisons(report.counts, notes)) + (others and f". Also different (-v): {others}")


def _comparisons(counts: dict[str, int], notes: list[Finding]) -> Iterator[str]:
    yield f"{counts.get('identical', 0)} results identical"
    if counts.get("rounding"):
        gaps = [note.gap or 0.0 for note in notes if note.code == "rounding" and note.step is None]
        yield f"{counts['rounding']} differ by rounding (at most {max([1e-7, *gaps]):.0e})"
    yield from (f"{counts[key]} {words}" for key, words in _LATER_COUNTS.items() if counts.get(key))
    waived = Counter(note.waived for note in notes if note.waived)
    yield from (f"{count} waived ({reason})" for reason, count in waived.items())


def _other_differences(notes: list[Finding], causes: set[str]) -> str:
    others = [note for note in notes if note.code in _KINDS and note.subject not in causes]
    others.sort(key=lambda note: (_KINDS[note.code], note.subject not in AUDITED_PACKAGES, note.subject))
    kinds = groupby(others, key=lambda note: _KINDS[note.code])
    return "; ".join(listing([note.subject for note in group]) for _, group in kinds)
