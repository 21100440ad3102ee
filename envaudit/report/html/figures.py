"""The page's pictures and tables."""

from typing import NamedTuple

from ...compare.facts import traits
from ...findings import Finding, Group, Report
from ...fingerprint import Fingerprint, Observation
from ...fingerprint.summaries import Sketch
from ...severity import SEVERITIES

_MOST_PICTURES = 4


class Picture(NamedTuple):
    caption: str
    rows: list[list[str]]  # of colours


class HeatMap(NamedTuple):
    causes: list[str]
    rows: list[tuple[Group, list[tuple[str, int]]]]  # for each cause, a severity and a count


def pictures(report: Report) -> list[tuple[str, list[Picture]]]:
    """Return the first few calls that decode a file to another image, each with both images."""
    found: list[tuple[str, list[Picture]]] = []
    for finding in report.findings:
        if finding.code != "drift" or len(found) == _MOST_PICTURES:
            continue
        results = [side.result("cpu", finding.subject) for _, side in report.evidence]
        pair = list(filter(None, map(_picture, results)))
        is_new = all(pair != shown for _, shown in found)  # several calls read the same file
        if len(pair) == 2 and pair[0].rows != pair[1].rows and is_new:
            found.append((finding.call, pair))
    return found


def heat_map(report: Report) -> HeatMap | None:
    """Return each group of machines against each cause, or None for a report on no fleet."""
    cells: dict[tuple[str, str], list[Finding]] = {}  # by a group's first machine, and a cause
    for finding in report.findings:
        if finding.machines and finding.severity != "note":
            cells.setdefault((finding.machines[0], _cause(finding)), []).append(finding)
    groups = list(report.groups)
    grouped = {name for group in groups for name in group.members}
    for name in dict.fromkeys(name for name, _ in cells):
        if name not in grouped:
            groups.append(Group((name,)))
    causes = list(dict.fromkeys(cause for _, cause in cells))
    rows = []
    for group in groups:
        rows.append((group, [_cell(cells.get((group.members[0], cause), [])) for cause in causes]))
    return HeatMap(causes, rows) if rows else None


def package_rows(sides: list[Fingerprint]) -> list[tuple[str, list[str], bool]]:
    """Return each package, what it is on each side, and whether those differ. Such come first."""
    described = [traits(side) for side in sides]
    rows = []
    for name in sorted({name for side in sides for name in ("python", *side.packages)}):
        cells = [each[name].description if name in each else "" for each in described]
        rows.append((name, cells, len(set(cells)) > 1))
    return sorted(rows, key=lambda row: not row[2])


def _picture(result: Observation | None) -> Picture | None:
    """Return a thumbnail as code that divides by 255 would see it."""
    summary = result.values.get("") if result else None
    if result is None or not result.picture or not isinstance(summary, Sketch):
        return None
    low, high = float(summary.low), float(summary.high)
    levels = {}
    for digit in range(16):
        levels[f"{digit:x}"] = min(max(low + (high - low) * digit / 15, 0), 255)
    first_word, *lines = result.picture.split()
    channels, rows = int(first_word), []
    for line in lines:
        pixels = [line[start : start + channels] for start in range(0, len(line), channels)]
        rows.append([_colour([levels[digit] for digit in pixel]) for pixel in pixels])
    return Picture(f"{summary.dtype} {list(summary.shape)}, {low:g}..{high:g}", rows)


def _colour(levels: list[float]) -> str:
    red, green, blue = levels if len(levels) == 3 else levels[:1] * 3
    return f"rgb({red:.0f} {green:.0f} {blue:.0f})"


def _cause(finding: Finding) -> str:
    if finding.cause:
        return finding.cause
    return finding.subject if finding.code in ("build", "version", "modified") else finding.code


def _cell(findings: list[Finding]) -> tuple[str, int]:
    severities = [finding.severity for finding in findings]
    return (min(severities, key=SEVERITIES.index), len(findings)) if findings else ("", 0)
