"""Gaps on a log scale, by layer, by step and by model, with the band that counts as rounding."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from ...compare.recordings import aligned
from ...compare.results import device_pairs
from ...compare.values import compare
from ...diagnose.tolerance import RECORDED, correctness_limit, rounding_limit
from ...findings import Report
from ...fingerprint import Fingerprint, Value
from ...inspector.distance import FAR
from ...inspector.probe import FLOAT64

LOWEST, HIGHEST = -9, 1  # powers of ten; a gap of zero is drawn at the lowest
_MOST_MODELS, _MOST_POINTS = 2, 400


class Chart(NamedTuple):
    title: str
    limit: float
    points: list[tuple[str, float]]

    @staticmethod
    def height(gap: float) -> float:
        """From 0 at the bottom to 1 at the top."""
        return (min(max(math.log10(gap or 1e-99), LOWEST), HIGHEST) - LOWEST) / (HIGHEST - LOWEST)


def charts(report: Report) -> list[Chart]:
    sides = [fingerprint for _, fingerprint in report.evidence]
    found = (
        [*_recorded(*sides), *_golden(*sides)]
        if len(sides) == 2
        else [chart for side in sides for chart in _against_float64(side)]
    )
    return [chart._replace(points=chart.points[:_MOST_POINTS]) for chart in found if chart.points]


def _gap(a: dict[str, Value], b: dict[str, Value]) -> float:
    differences = (compare(value, b[part], math.inf) for part, value in a.items() if part in b)
    return max(
        (FAR if each.gap is None or math.isnan(each.gap) else each.gap for each in differences if each), default=0.0
    )


def _recorded(a: Fingerprint, b: Fingerprint) -> Iterator[Chart]:
    if a.recording and b.recording:
        pairs = (
            (x, y) for x, y in aligned(a.recording, b.recording) if x and y and (x.kind, x.name) == (y.kind, y.name)
        )
        gaps = [(x, _gap(x.values, y.values)) for x, y in pairs if x.kind in ("read", "batch", "layer")]
        yield Chart(
            "The recorded runs: gap by layer, in the first step",
            RECORDED.layer,
            [(event.name, gap) for event, gap in gaps if event.step == 0],
        )
        steps: dict[str, float] = {}
        for event, gap in gaps:
            steps[f"step {event.step}"] = max(gap, steps.get(f"step {event.step}", 0.0))
        yield Chart("The recorded runs: largest gap by step", RECORDED.layer, list(steps.items()))


def _golden(a: Fingerprint, b: Fingerprint) -> list[Chart]:
    """The models that come nearest to their limit, or go furthest beyond it."""
    found = []
    for device_a, device_b in device_pairs(a, b):
        for probe, result in a.results[device_a].items():
            other = b.results[device_b].get(probe)
            if probe.startswith("torch.model.") and other:
                dtype = probe.rpartition(".")[2]
                points = [(layer, _gap({layer: value}, other.values)) for layer, value in result.values.items()]
                title = f"{result.call} in {dtype} on {' and '.join(dict.fromkeys((device_a, device_b)))}: gap by layer"
                found.append(Chart(title, rounding_limit(dtype, device_a, device_b), points))
    nearness = {chart.title: max((gap for _, gap in chart.points), default=0.0) / chart.limit for chart in found}
    return sorted((chart for chart in found if nearness[chart.title]), key=lambda chart: -nearness[chart.title])[
        :_MOST_MODELS
    ]


def _against_float64(fingerprint: Fingerprint) -> Iterator[Chart]:
    for device, results in fingerprint.results.items():
        errors = [
            (
                probe.split(".", 1)[1].removesuffix(".float32"),
                max(gap.size for gap in result.gaps if gap.against == FLOAT64),
            )
            for probe, result in results.items()
            if result.kind == "golden"
            and probe.endswith(".float32")
            and any(gap.against == FLOAT64 for gap in result.gaps)
        ]
        yield Chart(f"float32 against float64 on {device}", correctness_limit("float32"), errors)
