"""A report's last line, which counts what needs no row of its own."""

from collections import Counter
from collections.abc import Iterator

from ..common.libraries import PROBED_PACKAGES
from ..findings import Finding, Report, listing

# The kind of difference that each of these codes is listed under.
_KINDS = {"version": "packages", "build": "packages", "setting": "settings", "platform": "platform"}
# A report that has one of these counts shows no other.
_SOLE_COUNTS = {"machines": "machines compared", "trials": "trials", "measured": "results measured"}
_LATER_COUNTS = {
    "recorded": "recorded values agree",
    "drift": "drift",
    "unmeasured": "not comparable",
    "unsupported": "not available",
    "unrepeatable": "not repeatable",
}


def is_tallied(finding: Finding) -> bool:
    """Return whether the last line stands in for a finding."""
    is_routine = finding.code == "rounding" or finding.code in _KINDS
    return finding.severity == "note" and (is_routine or bool(finding.waived))


def tally(report: Report, verbose: bool) -> str:
    for key, words in _SOLE_COUNTS.items():
        if key in report.counts and not report.advice:
            return f"{report.counts[key]} {words}"
    if not any(report.counts.values()):
        return ""
    notes = list(filter(is_tallied, report.findings))
    by_hardware = [each for each in report.findings if "by hardware" in each.circumstances]
    drift = report.counts.get("drift", 0) - sum(each.code == "drift" for each in by_hardware)
    line = ", ".join(_comparisons({**report.counts, "drift": drift}, notes))
    if "lines" in report.counts:
        line = ". ".join(filter(None, [_lines(report.counts), line]))
    is_brief = not verbose and not report.advice  # which names every package
    others = _other_differences(notes, causes={finding.cause for finding in report.findings})
    return f"{line}. Also different (-v): {others}" if others and is_brief else line


def _lines(counts: dict[str, int]) -> str:
    ran = f"{counts['lines_run']} of {counts['lines']} lines ran"
    if varying := counts["lines_varying"]:
        return f"{ran}, {varying} of them with values that vary by themselves and were not compared"
    return ran


def _comparisons(counts: dict[str, int], notes: list[Finding]) -> Iterator[str]:
    if counts.get("identical") or "lines" not in counts:
        yield f"{counts.get('identical', 0)} results identical"
    if counts.get("rounding"):
        gaps = [note.gap or 0.0 for note in notes if note.code == "rounding" and note.device]
        yield f"{counts['rounding']} differ by rounding (at most {max([1e-7, *gaps]):.0e})"
    for key, words in _LATER_COUNTS.items():
        if counts.get(key):
            yield f"{counts[key]} {words}"
    for reason, count in Counter(note.waived for note in notes if note.waived).items():
        yield f"{count} waived ({reason})"


def _other_differences(notes: list[Finding], causes: set[str]) -> str:
    """Return the packages, the platform's parts and the settings that differ, and are no cause."""
    subjects: dict[str, list[str]] = {}
    for note in sorted(notes, key=lambda note: (note.subject not in PROBED_PACKAGES, note.subject)):
        is_implied = "each platform has its own" in note.circumstances
        if note.code in _KINDS and note.subject not in causes and not is_implied:
            subjects.setdefault(_KINDS[note.code], []).append(note.subject)
    return "; ".join(listing(subjects[kind]) for kind in sorted(subjects))
