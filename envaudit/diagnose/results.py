"""Faults that one machine's own results show."""

from collections.abc import Iterator

from msgspec.structs import replace

from ..findings import Finding, Severity
from ..fingerprint import Few, Fingerprint, Gap, Result
from ..fingerprint.names import library_of
from ..inspector.distance import FAR
from ..inspector.probe import FLOAT64, REPEAT
from .tolerance import REDUCED_MANTISSA, correctness_limit, rounding_limit

_TF32_MANTISSA = 10


def breakdowns(fingerprint: Fingerprint) -> Iterator[Finding]:
    for device, results in fingerprint.results.items():
        for probe, result in results.items():
            if result.broke:
                yield crash(probe, result, device, how_it_ended(result))


def crash(probe: str, result: Result, device: str, message: str, severity: Severity = "error") -> Finding:
    fix = "reinstall it" if probe.endswith(".import") else reproduce(probe, result, device)
    return Finding("crash", severity, probe, message, result.call, device=device, impact="breakdown", fix=fix)


def how_it_ended(result: Result) -> str:
    return {"raised": "raises ", "hung": "hung: ", "crashed": "failed: "}.get(result.status, "") + result.reason


def reproduce(probe: str, result: Result, device: str) -> str:
    if result.kind == "user" or probe.startswith("facts.") or probe.endswith(".worker"):
        return ""
    return (
        f"get a script that shows it from `envaudit explain {probe}{'' if device == 'cpu' else f' --device {device}'}`"
    )


def result_faults(fingerprint: Fingerprint) -> Iterator[Finding]:
    for device, results in fingerprint.results.items():
        for probe, result in results.items():
            if result.gaps or result.kind == "precision":
                yield from faults_of(probe, result, device)


def faults_of(probe: str, result: Result, device: str) -> Iterator[Finding]:
    if result.kind == "precision":
        yield from _reduced_precision(probe, result, device)
    if gap := first_beyond_limit(result, device):
        yield _gap_finding(probe, result, device, gap)


def is_wrong(result: Result) -> bool:
    return any(gap.against == FLOAT64 and gap.size > correctness_limit(gap.dtype) for gap in result.gaps)


def batch_variance(fingerprint: Fingerprint) -> Iterator[Finding]:
    """People report these as bugs, so it helps to say that they were measured and are only rounding."""
    for device, results in fingerprint.results.items():
        for probe, result in results.items():
            if probe.startswith(("torch.batch_invariance.", "torch.fusion.")):
                for gap in (gap for gap in result.gaps if gap.size <= correctness_limit(gap.dtype)):
                    message = f"differs from {gap.against} by {gap.size:.1e}, which is rounding"
                    yield Finding("rounding", "note", probe, message, result.call, device=device, gap=gap.size)


def first_beyond_limit(result: Result, device: str) -> Gap | None:
    """Return the gap that shows a fault. A result that cannot repeat itself fails every other check for that alone."""
    wrong = [gap for gap in result.gaps if gap.size > correctness_limit(gap.dtype)]
    faults = _variations(result, device) or wrong
    return faults[0] if faults else None


def is_unrepeatable(result: Result, device: str) -> bool:
    """Return whether a probe disagreed with itself, on one machine, by more than rounding."""
    return bool(_variations(result, device))


def _variations(result: Result, device: str) -> list[Gap]:
    return [gap for gap in result.gaps if gap.against == REPEAT and gap.size > rounding_limit(gap.dtype, device)]


def _gap_finding(probe: str, result: Result, device: str, gap: Gap) -> Finding:
    size = "entirely" if gap.size >= FAR else f"by {gap.size:.1e}"
    against = f"the same call on {gap.against}" if gap.against.endswith(" inputs") else gap.against
    message = f"{gap.part or 'the result'} differs from {against} {size}"
    finding = Finding("wrong-result", "error", probe, message, result.call, device=device, layer=gap.part, gap=gap.size)
    finding = replace(finding, impact="values", fix=reproduce(probe, result, device))
    if gap.against != REPEAT:
        return finding
    # Of all the libraries, only torch has been asked to be deterministic.
    if library_of(probe) == "torch":
        return replace(finding, code="unrepeatable")
    fix = "seed it, or sort what it returns" if result.kind == "user" else finding.fix
    message = "it gives other results from run to run, so it cannot be compared"
    return replace(finding, code="unrepeatable", severity="warning", message=message, fix=fix)


def mantissa_bits(result: Result) -> int | None:
    value = result.values.get("")
    return value.numbers[0] if isinstance(value, Few) and value.numbers and isinstance(value.numbers[0], int) else None


def has_reduced_precision(fingerprint: Fingerprint) -> bool:
    measured = (
        mantissa_bits(result)
        for results in fingerprint.results.values()
        for result in results.values()
        if result.kind == "precision"
    )
    return any(bits is not None and bits <= REDUCED_MANTISSA for bits in measured)


def _reduced_precision(probe: str, result: Result, device: str) -> Iterator[Finding]:
    bits = mantissa_bits(result)
    if bits is None or bits > REDUCED_MANTISSA:
        return
    operation = "convolution" if ".conv." in probe else "matrix product"
    message = f"a float32 {operation} keeps {bits} of 23 mantissa bits"
    # Winograd convolution in TF32 loses a little more than the format does.
    if operation == "convolution" and device.startswith("cuda") and _TF32_MANTISSA - 2 <= bits <= _TF32_MANTISSA + 1:
        fix = "for full precision set torch.backends.cudnn.allow_tf32 = False"
        yield Finding(
            "precision", "note", probe, f"{message}: TF32, cuDNN's default", result.call, device=device, fix=fix
        )
    else:
        fix = "look for autocast, TF32 or an FPMATH mode in the variables and the start-up code"
        yield Finding("precision", "error", probe, message, result.call, device=device, impact="breakdown", fix=fix)
