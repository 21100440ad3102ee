"""Faults that one machine's own results show."""

from collections.abc import Iterator

from msgspec.structs import replace

from ..common.names import FLOAT64, REPEAT, device_type
from ..findings import Finding
from ..fingerprint import Fingerprint, Gap, Observation
from ..fingerprint.summaries import Few
from ..values.distance import FAR
from .tolerance import REDUCED_MANTISSA, correctness_limit, rounding_limit

# The mantissa bits of a convolution in TF32. Winograd's loses a little more than the format does.
_TF32_BITS = range(8, 12)
_TF32_VARIABLE = "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE"
_ENDINGS = {"raised": "raises ", "hung": "hung: ", "crashed": "failed: "}


def finding_about(result: Observation, code: str, message: str, fix: str = "") -> Finding:
    """Return a finding whose subject is a probe."""
    return Finding(
        code, result.where, message, result.call, device=result.device, fix=fix, dtype=result.dtype
    )


def breakdowns(fingerprint: Fingerprint) -> Iterator[Finding]:
    return (crash(result) for result in fingerprint.observations() if result.broke)


def crash(result: Observation, introduction: str = "") -> Finding:
    """Return the finding for a probe that broke down."""
    message = introduction + _ENDINGS.get(result.status, "") + result.failure
    fix = "reinstall it" if result.kind == "import" else reproduce(result)
    return replace(finding_about(result, "crash", message, fix), impact="breakdown")


def reproduce(result: Observation) -> str:
    """Return how to get a script for a probe, or "" if there is none."""
    if result.kind in ("user", "facts", "worker"):
        return ""
    option = "" if result.device == "cpu" else f" --device {result.device}"
    return f"get a script that shows it from `envaudit explain {result.where}{option}`"


def result_faults(fingerprint: Fingerprint) -> Iterator[Finding]:
    for result in fingerprint.observations():
        if result.gaps or result.failed_checks or result.kind == "precision":
            for fault in faults_of(result):
                yield _with_its_variable(fault, result, fingerprint)


def _with_its_variable(fault: Finding, result: Observation, fingerprint: Fingerprint) -> Finding:
    """NVIDIA's containers ask for TF32 in matrix products. That is meant, but it has a cost."""
    is_asked_for = fingerprint.settings.get(_TF32_VARIABLE) == "1"
    is_cublas = result.topic == "matrix product" and device_type(result.device) == "cuda"
    if not (is_asked_for and is_cublas and _reduced_bits(result) in _TF32_BITS):
        return fault
    message = f"{fault.message}: TF32, as {_TF32_VARIABLE}=1 asks"
    fix = "for full precision unset it; NVIDIA's containers set it"
    return replace(fault, message=message, fix=fix).given("a variable asks for it")


def faults_of(result: Observation) -> Iterator[Finding]:
    """Yield what one result shows by itself: lost precision, or a check that it did not pass."""
    if result.kind == "precision":
        yield from _reduced_precision(result)
    if gap := first_beyond_limit(result):
        yield _failed_check(result, gap)
    for check in result.failed_checks:
        message = f"it could not be checked against {check.against}: {check.reason}"
        finding = finding_about(result, "not-measured", message)
        yield finding.given("as expected" if check.is_unsupported else "leaves doubt")


def harmless_variance(fingerprint: Fingerprint) -> Iterator[Finding]:
    """People report these as bugs, so it helps to say that they were measured and are rounding."""
    for result in fingerprint.observations():
        if result.topic != "identity":
            continue
        for gap in result.gaps:
            if gap.size <= correctness_limit(gap.dtype):
                message = f"differs from {gap.against} by {gap.size:.1e}, which is rounding"
                yield replace(finding_about(result, "rounding", message), gap=gap.size)


def is_wrong(result: Observation) -> bool:
    """Return whether a result is too far from the same call in float64."""
    return any(gap.against == FLOAT64 for gap in _too_far(result))


def first_beyond_limit(result: Observation) -> Gap | None:
    """Return the gap that shows a fault. One between two runs comes first: it explains the rest."""
    faults = _variations(result) or _too_far(result)
    return faults[0] if faults else None


def is_unrepeatable(result: Observation) -> bool:
    """Return whether a probe disagreed with itself, on one machine, by more than rounding."""
    return bool(result.gaps and _variations(result))


def has_reduced_precision(fingerprint: Fingerprint) -> bool:
    """Return whether float32 is computed with fewer bits on any device, as under TF32."""
    precisions = (result for result in fingerprint.observations() if result.kind == "precision")
    return any(_reduced_bits(result) is not None for result in precisions)


def _too_far(result: Observation) -> list[Gap]:
    return [gap for gap in result.gaps if gap.size > correctness_limit(gap.dtype)]


def _variations(result: Observation) -> list[Gap]:
    repeats = [gap for gap in result.gaps if gap.against == REPEAT]
    return [gap for gap in repeats if gap.size > rounding_limit(gap.dtype, result.device)]


def _failed_check(result: Observation, gap: Gap) -> Finding:
    size = "entirely" if gap.size >= FAR else f"by {gap.size:.1e}"
    message = f"{gap.part or 'the result'} differs from {gap.against} {size}"
    if gap.against != REPEAT:
        finding = finding_about(result, "wrong-result", message, reproduce(result))
    elif result.library == "torch":
        finding = finding_about(result, "unrepeatable", message, reproduce(result))
        finding = finding.given("in torch")
    else:
        message = "it gives other results from run to run, so it cannot be compared"
        fix = "seed it, or sort what it returns" if result.kind == "user" else reproduce(result)
        finding = finding_about(result, "unrepeatable", message, fix)
    return replace(finding, layer=gap.part, gap=gap.size, impact="values")


def _reduced_bits(result: Observation) -> int | None:
    """Return the mantissa bits that a precision probe found, if they are too few for float32."""
    summary = result.values.get("")
    if isinstance(summary, Few) and summary.numbers:
        bits = summary.numbers[0]
        if isinstance(bits, int) and bits <= REDUCED_MANTISSA:
            return bits
    return None


def _reduced_precision(result: Observation) -> Iterator[Finding]:
    bits = _reduced_bits(result)
    if bits is None:
        return
    message = f"a float32 {result.topic} keeps {bits} of 23 mantissa bits"
    is_cudnn = result.topic == "convolution" and device_type(result.device) == "cuda"
    if is_cudnn and bits in _TF32_BITS:
        fix = "for full precision set torch.backends.cudnn.allow_tf32 = False"
        finding = finding_about(result, "precision", f"{message}: TF32, cuDNN's default", fix)
        yield finding.given("the library's default")
    else:
        fix = "look for autocast, TF32 or an FPMATH mode in the variables and the start-up code"
        yield replace(finding_about(result, "precision", message, fix), impact="breakdown")
