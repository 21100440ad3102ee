"""The page's pictures and tables."""

from collections import Counter
from typing import NamedTuple

from ...compare.facts import traits
from ...findings import SEVERITIES, Group, Report
from ...fingerprint import Fingerprint, Result, Sketch

_MOST_PICTURES = 4


class Picture(NamedTuple):
    caption: str
    rows: list[list[str]]  # of colours


class HeatMap(NamedTuple):
    causes: list[str]
    rows: list[tuple[Group, list[tuple[str, int]]]]  # for each cause, the worst severity and how many findings


def pictures(report: Report) -> list[tuple[str, list[Picture]]]:
    found: dict[str, tuple[str, list[Picture]]] = {}
    for finding in (finding for finding in report.findings if finding.code == "drift"):
        results = [side.results.get("cpu", {}).get(finding.subject) for _, side in report.evidence]
        pair = [picture for result in results if result and (picture := _picture(result))]
        if len(pair) == 2 and pair[0].rows != pair[1].rows:
            found.setdefault(finding.subject.rpartition(".")[2], (finding.call, pair))  # one for each file
    return list(found.values())[:_MOST_PICTURES]


def _picture(result: Result) -> Picture | None:
    """As code that divides by 255 would see it."""
    value = result.values.get("")
    if not result.picture or not isinstance(value, Sketch):
        return None
    low, high = float(value.low), float(value.high)
    levels = {f"{level:x}": min(max(low + (high - low) * level / 15, 0), 255) for level in range(16)}
    channels, *rows = result.picture.split()
    pixels = [[row[start : start + int(channels)] for start in range(0, len(row), int(channels))] for row in rows]
    colours = [
        ["rgb({:.0f} {:.0f} {:.0f})".format(*(levels[digit] for digit in (pixel * 3)[:3])) for pixel in row]
        for row in pixels
    ]
    return Picture(f"{value.dtype} {list(value.shape)}, {low:g}..{high:g}", colours)


def heat_map(report: Report) -> HeatMap | None:
    cells: dict[tuple[str, str], Counter[str]] = {}
    for finding in (finding for finding in report.findings if finding.machines and finding.severity != "note"):
        cause = finding.cause or (finding.subject if finding.code in ("build", "version", "modified") else finding.code)
        cells.setdefault((finding.machines[0], cause), Counter())[finding.severity] += 1
    causes = list(dict.fromkeys(cause for _, cause in cells))
    grouped = {name for group in report.groups for name in group.members}
    groups = [
        *report.groups,
        *(Group((name,)) for name in dict.fromkeys(name for name, _ in cells) if name not in grouped),
    ]

    def cell(counts: Counter[str] | None) -> tuple[str, int]:
        return (next(severity for severity in SEVERITIES if counts[severity]), counts.total()) if counts else ("", 0)

    rows = [(group, [cell(cells.get((group.members[0], cause))) for cause in causes]) for group in groups]
    return HeatMap(causes, rows) if groups else None


def package_rows(sides: list[Fingerprint]) -> list[tuple[str, list[str], bool]]:
    """Each package, what it is on each side, and whether those differ; those that do come first."""
    described = [traits(side) for side in sides]
    names = {name for side in sides for name in ("python", *side.packages)}
    rows = [(name, [each.get(name, "") for each in described]) for name in sorted(names)]
    return sorted(((name, cells, len(set(cells)) > 1) for name, cells in rows), key=lambda row: not row[2])
