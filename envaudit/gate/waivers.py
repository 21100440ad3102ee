"""A waiver covers the difference that was accepted, not whatever that probe or package does later.

Each difference has a token: a hash of all that is exact about what was found, and for floats a number that sums them
up, compared within rounding so that the waiver holds on a colleague's machine.
"""

import datetime
import hashlib
import json
import math
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from ..diagnose.tolerance import rounding_limit
from ..findings import Finding, Report
from ..fingerprint import Blind, Few, Fingerprint, Result, Sketch, Value
from ..inspector.summary import is_float, phase_period
from .policy import Waiver


def with_waivers(findings: Iterable[Finding], live: Fingerprint, waivers: tuple[Waiver, ...]) -> Iterator[Finding]:
    today = datetime.date.today()
    expired = [waiver for waiver in waivers if waiver.expires and waiver.expires < today]
    unused = [waiver for waiver in waivers if waiver not in expired]
    in_force = list(unused)
    for finding in findings:
        if finding.severity == "note":
            yield finding
            continue
        token, slack = _token(finding, live)
        waiver = next(
            (waiver for waiver in in_force if any(_matches(token, other, slack) for other in waiver.differences)), None
        )
        unused = [other for other in unused if other is not waiver]
        yield (
            replace(finding, difference=token, severity="note", waived=waiver.reason)
            if waiver
            else replace(finding, difference=token)
        )
    for waiver in expired:
        yield Finding(
            "expired-waiver",
            "error",
            "waiver",
            f"expired on {waiver.expires}: {waiver.reason}",
            fix="renew it or remove it",
        )
    for waiver in unused:
        yield Finding("unused-waiver", "note", "waiver", f"covers nothing here: {waiver.reason}")


def proposed_waivers(report: Report) -> str:
    """YAML that accepts the report's errors, with a waiver for each cause and the reason left to fill in."""
    causes: dict[str, list[str]] = {}
    for finding in report.findings:
        if finding.severity == "error" and finding.difference:
            causes.setdefault(finding.cause or finding.subject, []).append(finding.difference)
    lines = ["waivers:"]
    for cause, tokens in causes.items():
        rows = (", ".join(f'"{token}"' for token in tokens[start : start + 6]) for start in range(0, len(tokens), 6))
        lines += [
            f"  - reason:  # say why this change of {json.dumps(cause)} is accepted",
            "    differences: [",
            *(f"      {row}," for row in rows),
            "    ]",
        ]
    return "\n".join(lines) + "\n"


def _token(finding: Finding, live: Fingerprint) -> tuple[str, float]:
    """The token, and how far rounding may move its number."""
    result = live.results.get(finding.device, {}).get(finding.subject)
    exact: list[object] = [finding.code, finding.subject, finding.device]
    if result is None:
        package, files = live.packages.get(finding.subject), live.files.get(finding.subject)
        exact += [finding.message, package and package.version, files and files.digest]
        return _hashed(exact), 0.0
    floats = [value for value in result.values.values() if _numbers(value)]
    exact += [result.status, *_exact_traits(result), finding.layer if finding.code != "drift" else ""]
    if not floats:
        return _hashed(exact), 0.0
    slack = sum(2 * rounding_limit(value.dtype, finding.device) for value in floats)
    return f"{_hashed(exact)}~{sum(map(_summed_up, floats)):.6f}", slack


def _exact_traits(result: Result) -> Iterator[object]:
    for name, value in result.values.items():
        non_finite = (
            [number if isinstance(number, str) else "" for number in value.numbers]
            if isinstance(value, Few)
            else getattr(value, "non_finite", "")
        )
        yield name, value.dtype, value.shape, non_finite, "" if _numbers(value) else value.digest


def _numbers(value: Value) -> list[float]:
    """Empty unless the value holds floats, which may round differently elsewhere."""
    if not is_float(value.dtype):
        return []
    if isinstance(value, Few):
        return [number for number in value.numbers if not isinstance(number, str)]
    if isinstance(value, Blind):
        return value.sketch.projections if value.sketch else list(value.phases)
    return value.projections if isinstance(value, Sketch) else []


def _summed_up(value: Value) -> float:
    """A number that moves by about as much as the value does, relatively."""
    numbers = _numbers(value)
    if isinstance(value, Blind) and not value.sketch:
        return sum(math.sin(2 * math.pi * phase) for phase in numbers) * phase_period(value.dtype) / (2 * math.pi)
    unit = min(1.0, max(map(abs, numbers))) or 1.0
    scale = unit if isinstance(value, Few) else math.hypot(*numbers) / math.sqrt(len(numbers)) or 1.0
    spread = sum(math.sin(index + 1) * math.asinh(number / scale) for index, number in enumerate(numbers))
    return math.log(scale) + spread / math.sqrt(len(numbers))


def _hashed(traits: list[object]) -> str:
    return hashlib.sha256(json.dumps(traits).encode()).hexdigest()[:10]


def _matches(token: str, accepted: str, slack: float) -> bool:
    (exact, _, number), (accepted_exact, _, accepted_number) = token.partition("~"), accepted.lower().partition("~")
    try:
        return exact == accepted_exact and abs(float(number or 0) - float(accepted_number or 0)) <= slack
    except ValueError:
        return False
