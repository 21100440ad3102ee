"""Pairs up the results of two fingerprints' probes, and says how each pair differs."""

import ast
from collections import Counter
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from ..common.names import device_type
from ..diagnose.results import crash, finding_about, is_unrepeatable, is_wrong, reproduce
from ..diagnose.tolerance import rounding_limit
from ..findings import Finding
from ..fingerprint import Fingerprint, Observation
from ..values.dtypes import is_float
from .observations import Comparison, compare_observations
from .summaries import Difference

EXACT = -1.0  # a limit that no gap is within
_LONGEST_CALL = 1000


class Limit(Protocol):
    def __call__(self, probe: str, dtype: str, /, *devices: str) -> float:
        """Return the gap up to which two results of a probe count as the same."""


def default_limit(probe: str, dtype: str, *devices: str) -> float:
    return rounding_limit(dtype, *devices) if is_float(dtype) else EXACT


class Side(NamedTuple):
    name: str
    fingerprint: Fingerprint


class Outcome(NamedTuple):
    finding: Finding
    observation: Observation


class ResultComparison:
    def __init__(self, a: Side, b: Side, limit: Limit = default_limit) -> None:
        self.a, self.b = a, b
        self.limit = limit
        self.outcomes: list[Outcome] = []
        self.counts: Counter[str] = Counter()
        self.compared: dict[str, Observation] = {}  # by probe, as the second side has it
        self._paired: set[tuple[str, str, str]] = set()  # a side's name, a device and a probe
        for devices in device_pairs(a.fingerprint, b.fingerprint):
            self._compare_devices(*devices)
        for side in (a, b):
            self._report_lone_breakdowns(side)

    def places_with(self, *codes: str) -> set[tuple[str, str]]:
        """Return the device and the probe of each finding that has one of these codes."""
        findings = (finding for finding, _ in self.outcomes if finding.code in codes)
        return {(finding.device, finding.subject) for finding in findings}

    def _compare_devices(self, device_a: str, device_b: str) -> None:
        results_b = self.b.fingerprint.results[device_b]
        are_of_one_type = device_type(device_a) == device_type(device_b)
        for probe, a in self.a.fingerprint.results[device_a].items():
            b = results_b.get(probe)
            if b is not None and (are_of_one_type or a.kind == "golden"):
                self._compare(a, b)

    def _compare(self, a: Observation, b: Observation) -> None:
        if a.broke and b.broke:
            self._pair(a, b)
            self._add(crash(b, "on both sides, ").given("on both sides", "leaves doubt"), a, b)
        elif a.died or b.died or b.kind == "import":
            return
        elif "unsupported" in (a.status, b.status):
            self.counts["unsupported"] += 1
            if a.status != b.status:
                side, lacking = (self.a, a) if a.status == "unsupported" else (self.b, b)
                message = f"not available on {side.name}: {lacking.failure}"
                self._add(finding_about(b, "not-measured", message), a, b)
        elif is_unrepeatable(a) or is_unrepeatable(b):
            self.counts["unrepeatable"] += 1  # its side's own faults name it
        else:
            self._pair(a, b)
            self.compared[b.where] = b
            self._compare_values(a, b)

    def _compare_values(self, a: Observation, b: Observation) -> None:
        if a == b and a.is_wholly_read:
            self.counts["identical"] += 1
            return
        comparison = compare_results(a, b, self.limit)
        part, difference, unmeasured = comparison
        if unmeasured:
            doubt = finding_about(b, "not-measured", unmeasured.reason, unmeasured.fix)
            self._add(doubt.given("leaves doubt"), a, b)
        if difference and difference.impact:
            self.counts["drift"] += 1
            self._add(self._drift(a, b, part, difference), a, b)
        elif unmeasured:
            self.counts["unmeasured"] += 1
        elif difference:
            self.counts["rounding"] += 1
            rounding = finding_about(b, "rounding", _in_part(part, difference.message))
            self._add(replace(rounding, layer=part, gap=difference.gap), a, b)
        else:
            self.counts["identical"] += 1

    def _drift(self, a: Observation, b: Observation, part: str, difference: Difference) -> Finding:
        call, inner_part = _call_that_gave(b.call, part)
        message = _in_part(inner_part, difference.message)
        wrong = [side.name for side, result in ((self.a, a), (self.b, b)) if is_wrong(result)]
        if wrong:
            verb = "is" if len(wrong) == 1 else "are"
            message += f"; against float64, {' and '.join(wrong)} {verb} wrong"
        impact = difference.impact
        if impact in ("values", "range") and b.kind == "seeded":
            impact = "stream"
        finding = finding_about(b, "drift", message, reproduce(_off_the_cpu(a, b)))
        finding = replace(finding, call=call, layer=part, gap=difference.gap, impact=impact)
        if impact == "type":
            return finding.given("same values")
        if a.status == b.status == "raised":
            return finding.given("raises on both sides")
        return finding

    def _add(self, finding: Finding, a: Observation, b: Observation) -> None:
        self.outcomes.append(Outcome(replace(finding, device=_off_the_cpu(a, b).device), b))

    def _pair(self, a: Observation, b: Observation) -> None:
        self._paired.add((self.a.name, a.device, a.where))
        self._paired.add((self.b.name, b.device, b.where))

    def _report_lone_breakdowns(self, side: Side) -> None:
        for result in side.fingerprint.observations():
            if result.broke and (side.name, result.device, result.where) not in self._paired:
                self.outcomes.append(Outcome(crash(result, f"on {side.name}, "), result))


def device_pairs(a: Fingerprint, b: Fingerprint) -> list[tuple[str, str]]:
    """Return the devices to compare, so that each one of either side meets one of the other's."""
    if not a.results or not b.results:
        return []
    from_a = [(device, _partner(device, b)) for device in a.results]
    from_b = [(_partner(device, a), device) for device in b.results]
    return sorted({*from_a, *from_b})


def compare_results(a: Observation, b: Observation, limit: Limit = default_limit) -> Comparison:
    """Compare two results of one probe."""
    comparison = compare_observations(a, b, lambda dtype: limit(b.where, dtype, a.device, b.device))
    difference = comparison.difference
    # Reduced precision has a finding of its own, and a lost bit or two is rounding.
    if b.kind == "precision" and difference and difference.impact == "values":
        return Comparison("", Difference("", f"mantissa bits: {difference.message}"))
    return comparison


def drifts(a: Observation, b: Observation, limit: Limit = default_limit) -> bool:
    """Return whether two results differ beyond rounding, and neither varies by itself."""
    if is_unrepeatable(a) or is_unrepeatable(b):
        return False
    return compare_results(a, b, limit).drifts


def _partner(device: str, other: Fingerprint) -> str:
    """Return the other side's namesake, else one of its type, else an accelerator, else the CPU."""
    if device in other.results:
        return device
    devices = sorted(other.results)
    of_its_type = [each for each in devices if device_type(each) == device_type(device)]
    accelerators = [each for each in devices if each != "cpu"]
    return (of_its_type or accelerators or devices)[0]


def _off_the_cpu(a: Observation, b: Observation) -> Observation:
    """Return the one whose device a finding should name."""
    return a if b.device == "cpu" else b


def _call_that_gave(row: str, part: str) -> tuple[str, str]:
    """Of a row with several calls, return the one that gave a part, and the part within it."""
    part = part.removeprefix("output.")
    index, _, inner_part = part.partition(".")
    if not index.isdecimal():
        return row, part
    try:
        *setup, last = ast.parse(row[:_LONGEST_CALL]).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # a description, or a stranger's
        return row, part
    calls = (
        last.value.elts if isinstance(last, ast.Expr) and isinstance(last.value, ast.Tuple) else []
    )
    for position, call in enumerate(calls):
        if str(position) == index:
            pieces = [str(ast.get_source_segment(row, node)) for node in (*setup, call)]
            return "; ".join(pieces), inner_part
    return row, part


def _in_part(part: str, message: str) -> str:
    if part in ("", "output"):
        return message
    return f"item {part}: {message}" if part[0].isdigit() else f"{part}: {message}"
