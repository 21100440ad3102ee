"""Gaps on a log scale, by layer, by step and by model, with the band that counts as rounding."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from ...common.names import FLOAT64
from ...compare.events import aligned
from ...compare.results import device_pairs
from ...compare.summaries import Difference, compare
from ...diagnose.tolerance import RECORDED, correctness_limit, rounding_limit
from ...findings import Report
from ...fingerprint import Fingerprint, Observation, Recording, Summary
from ...values.distance import FAR

LOWEST, HIGHEST = -9, 1  # powers of ten; a gap of zero is drawn at the lowest
_MOST_MODELS, _MOST_POINTS = 2, 400


class Chart(NamedTuple):
    title: str
    limit: float
    points: list[tuple[str, float]]

    @property
    def nearness(self) -> float:
        """The largest gap, as a share of the limit."""
        return max((gap for _, gap in self.points), default=0.0) / self.limit

    @staticmethod
    def height(gap: float) -> float:
        """Return where a gap is drawn, from 0 at the bottom to 1 at the top."""
        power = min(max(math.log10(gap or 1e-99), LOWEST), HIGHEST)
        return (power - LOWEST) / (HIGHEST - LOWEST)


def charts(report: Report) -> list[Chart]:
    sides = [fingerprint for _, fingerprint in report.evidence]
    found: list[Chart] = []
    if len(sides) == 2:
        a, b = sides
        if a.recording and b.recording:
            found += _recorded(a.recording, b.recording)
        found += _models(a, b)
    elif sides:
        found += _against_float64(sides[0])
    return [chart._replace(points=chart.points[:_MOST_POINTS]) for chart in found if chart.points]


def _gaps(a: Observation, b: Observation) -> dict[str, float]:
    """Return the gap of each part that can be compared."""
    gaps = {}
    if a.is_from_format_1 == b.is_from_format_1:
        for part, summary in a.values.items():
            if part in b.values and (gap := _gap(summary, b.values[part])) is not None:
                gaps[part] = gap
    return gaps


def _gap(a: Summary, b: Summary) -> float | None:
    found = compare(a, b, limit=FAR)
    if isinstance(found, Difference):
        return FAR if found.gap is None or math.isnan(found.gap) else found.gap
    return None if found else 0.0


def _recorded(first: Recording, second: Recording) -> list[Chart]:
    by_layer: list[tuple[str, float]] = []
    by_step: dict[str, float] = {}
    for a, b in aligned(first, second):
        if not (a and b and a.kind in ("read", "batch", "layer")):
            continue
        if gaps := _gaps(a, b):
            gap, step = max(gaps.values()), f"step {a.step}"
            by_step[step] = max(gap, by_step.get(step, 0.0))
            if a.step == 0:
                by_layer.append((a.call if a.kind == "read" else a.where, gap))
    return [
        Chart("The recorded runs: gap by layer, in the first step", RECORDED.layer, by_layer),
        Chart("The recorded runs: largest gap by step", RECORDED.layer, list(by_step.items())),
    ]


def _models(a: Fingerprint, b: Fingerprint) -> list[Chart]:
    """Return the charts of the models that come nearest to their limit, or go furthest beyond."""
    found = []
    for device_a, device_b in device_pairs(a, b):
        devices = " and ".join(dict.fromkeys((device_a, device_b)))
        for probe, result in a.results[device_a].items():
            other = b.result(device_b, probe)
            if result.topic == "model" and other:
                title = f"{result.call} in {result.dtype} on {devices}: gap by layer"
                limit = rounding_limit(result.dtype, device_a, device_b)
                found.append(Chart(title, limit, list(_gaps(result, other).items())))
    found.sort(key=lambda chart: -chart.nearness)
    return [chart for chart in found[:_MOST_MODELS] if chart.nearness]


def _against_float64(fingerprint: Fingerprint) -> Iterator[Chart]:
    for device, results in fingerprint.results.items():
        points = []
        for result in results.values():
            gaps = [gap.size for gap in result.gaps if gap.against == FLOAT64]
            if gaps and result.kind == "golden" and result.dtype == "float32":
                points.append((result.call, max(gaps)))
        yield Chart(f"float32 against float64 on {device}", correctness_limit("float32"), points)
