"""Pairs up two fingerprints' results, and says how each pair differs."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from ..diagnose.results import crash, how_it_ended, is_unrepeatable, is_wrong, reproduce
from ..diagnose.tolerance import rounding_limit
from ..findings import IMPACTS, Finding, Impact
from ..fingerprint import Fingerprint, Result
from ..fingerprint.names import device_type
from ..inspector.summary import is_float
from .values import Difference, compare


class Limit(Protocol):
    def __call__(self, probe: str, dtype: str, /, *devices: str) -> float: ...


def default_limit(probe: str, dtype: str, *devices: str) -> float:
    return rounding_limit(dtype, *devices) if is_float(dtype) else -1.0  # integers do not round


class Side(NamedTuple):
    name: str
    fingerprint: Fingerprint


class Outcome(NamedTuple):
    finding: Finding
    result: Result


class ResultComparison:
    def __init__(self, a: Side, b: Side, limit: Limit = default_limit) -> None:
        self.a, self.b = a, b
        self.limit = limit
        self.outcomes: list[Outcome] = []
        self.counts: Counter[str] = Counter()
        self.compared: set[str] = set()
        self.broke_on_both = False
        self._blamed: set[tuple[str, str, str]] = set()
        for devices in device_pairs(a.fingerprint, b.fingerprint):
            self._compare_devices(*devices)
        for side in (a, b):
            self._report_lone_breakdowns(side)

    def _compare_devices(self, device_a: str, device_b: str) -> None:
        results_a, results_b = self.a.fingerprint.results[device_a], self.b.fingerprint.results[device_b]
        alike = device_type(device_a) == device_type(device_b)
        for probe, a in results_a.items():
            b = results_b.get(probe)
            if b is not None and (alike or a.kind == "golden"):
                finding = self._compare(probe, a, b, device_a, device_b)
                self.outcomes += [Outcome(finding, b)] if finding else []

    def _compare(self, probe: str, a: Result, b: Result, *devices: str) -> Finding | None:
        device = devices[0] if devices[1] == "cpu" else devices[1]
        if a.broke and b.broke:
            self.broke_on_both = True
            self._blamed |= {(self.a.name, devices[0], probe), (self.b.name, devices[1], probe)}
            return crash(probe, b, device, f"on both sides, {how_it_ended(b)}", "warning")
        if a.died or b.died or probe.endswith(".import"):
            return None
        if "unsupported" in (a.status, b.status):
            return self._unsupported(probe, a, b, device)
        if is_unrepeatable(a, devices[0]) or is_unrepeatable(b, devices[1]):
            self.counts["unrepeatable"] += 1  # its side's own faults name it
            return None
        self.compared.add(probe)
        self._blamed |= {(self.a.name, devices[0], probe), (self.b.name, devices[1], probe)}
        layer, difference = ("", None) if a == b else result_difference(a, b, probe, devices, self.limit)
        self.counts["identical" if difference is None else "drift" if difference.impact else "rounding"] += 1
        if difference is None:
            return None
        call, part = _narrowed(b.call, layer) if difference.impact else (b.call, layer)
        message = difference.message if part in ("", "output") else f"{_part_name(part)}: {difference.message}"
        finding = Finding("rounding", "note", probe, message, call, device=device, layer=layer, gap=difference.gap)
        return self._as_drift(finding, difference.impact, a, b) if difference.impact else finding

    def _as_drift(self, finding: Finding, impact: Impact, a: Result, b: Result) -> Finding:
        is_harmless = impact == "type" or a.status == b.status == "raised"
        return replace(
            finding,
            code="drift",
            severity="warning" if is_harmless else "error",
            message=finding.message + self._who_is_wrong(a, b),
            impact="stream" if impact in ("values", "range") and b.kind == "seeded" else impact,
            fix=reproduce(finding.subject, b, finding.device),
        )

    def _who_is_wrong(self, a: Result, b: Result) -> str:
        wrong = [side.name for side, result in ((self.a, a), (self.b, b)) if is_wrong(result)]
        return f"; against float64, {' and '.join(wrong)} {'is' if len(wrong) == 1 else 'are'} wrong" if wrong else ""

    def _unsupported(self, probe: str, a: Result, b: Result, device: str) -> Finding | None:
        self.counts["unsupported"] += 1
        if a.status == b.status:
            return None
        side, result = (self.a, a) if a.status == "unsupported" else (self.b, b)
        return Finding(
            "not-measured", "warning", probe, f"not available on {side.name}: {result.reason}", b.call, device=device
        )

    def _report_lone_breakdowns(self, side: Side) -> None:
        for device, results in side.fingerprint.results.items():
            for probe, result in results.items():
                if result.status != "ok" and result.broke and (side.name, device, probe) not in self._blamed:
                    self.outcomes.append(
                        Outcome(crash(probe, result, device, f"on {side.name}, {how_it_ended(result)}"), result)
                    )


def device_pairs(a: Fingerprint, b: Fingerprint) -> list[tuple[str, str]]:
    """Each device meets its namesake, else one of its type, else the other side's accelerator, else its CPU."""

    def partner(device: str, others: list[str]) -> str:
        return min(
            others,
            key=lambda other: (other != device, device_type(other) != device_type(device), other == "cpu", other),
        )

    if not a.results or not b.results:
        return []
    from_a = [(device, partner(device, list(b.results))) for device in a.results]
    from_b = [(partner(device, list(a.results)), device) for device in b.results]
    return sorted({*from_a, *from_b})


def result_difference(
    a: Result, b: Result, probe: str, devices: Sequence[str], limit: Limit = default_limit
) -> tuple[str, Difference | None]:
    """The part that matters most, and how it differs. In a model that is the first to drift, as the rest follow."""
    if "raised" in (a.status, b.status):
        before, after = (f"raises {side.reason}" if side.status == "raised" else "works" for side in (a, b))
        is_same = before.partition(":")[0] == after.partition(":")[0]
        return "", None if is_same else Difference("exception", f"{before[:90]} → {after[:90]}")
    if list(a.values) != list(b.values):
        return "", Difference("shape", f"{_structure(a)} → {_structure(b)}")
    differences = list(_part_differences(a, b, lambda dtype: limit(probe, dtype, *devices)))
    beyond = [(part, difference) for part, difference in differences if difference.impact]
    # Reduced precision has a finding of its own, and a lost bit or two is rounding.
    if beyond and b.kind == "precision":
        return "", Difference("", f"mantissa bits: {beyond[0][1].message}")
    if beyond:
        return beyond[0] if b.kind == "golden" else min(beyond, key=lambda item: IMPACTS.index(item[1].impact))
    return max(differences, key=lambda item: item[1].gap or 0, default=("", None))


def drifts(a: Result, b: Result, probe: str, device: str, limit: Limit = default_limit) -> bool:
    """Return whether two results differ beyond rounding. Those that vary anyway cannot be said to."""
    if is_unrepeatable(a, device) or is_unrepeatable(b, device):
        return False
    difference = result_difference(a, b, probe, [device], limit)[1]
    return bool(difference and difference.impact)


def _part_differences(a: Result, b: Result, limit: Callable[[str], float]) -> Iterator[tuple[str, Difference]]:
    for part, before in a.values.items():
        after = b.values[part]
        if difference := compare(before, after, max(limit(before.dtype), limit(after.dtype))):
            yield part, difference


def _narrowed(call: str, layer: str) -> tuple[str, str]:
    """A row may hold several calls, between commas. Returns the one that gave this part, and the part within it."""
    part = layer.removeprefix("output.")
    index, _, inner = part.partition(".")
    *setup, last = call.split("; ")
    depths = accumulate((character in "([{") - (character in ")]}") for character in last)
    commas = [position for position, depth in enumerate(depths) if not depth and last[position] == ","]
    calls = [last[start + 1 : end].strip() for start, end in pairwise([-1, *commas, len(last)])]
    if commas and index in map(str, range(len(calls))):
        return "; ".join([*setup, calls[int(index)]]), inner
    return call, part


def _part_name(part: str) -> str:
    return f"item {part}" if part[:1].isdigit() else part


def _structure(result: Result) -> str:
    values = list(result.values.values())
    if len(values) == 1:
        return f"{values[0].dtype} {values[0].type} {list(values[0].shape)}".strip()
    return f"{len(values)} parts ({', '.join(list(result.values)[:5])})"
