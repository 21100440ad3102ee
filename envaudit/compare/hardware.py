"""Results that a library leaves to the processor, the GPU or the platform."""

from msgspec.structs import replace

from ..findings import Finding
from ..fingerprint import Observation
from ..values.dtypes import is_float
from .suspects import Evidence

_ONE_GREY_LEVEL = 0.01
_EXPLICIT_DTYPE = "give integers an explicit dtype"
_REMEDIES = {
    "ties": "use a stable sort",
    "overflow": "clip floats before casting them to integers",
    "integer width": _EXPLICIT_DTYPE,
}


def judged_by_the_machine(
    finding: Finding, observation: Observation, evidence: Evidence
) -> Finding:
    """Note on a probe's drift if its result may vary, and nothing but the machine differs."""
    if observation.topic == "ties" and finding.impact == "values":
        finding = replace(finding, message="ties come in another order")
    has_other_width = _has_other_width(finding, observation, evidence)
    may_vary = has_other_width or _may_vary(finding, observation)
    on_accelerator = finding.device != "cpu"
    if not (may_vary and evidence.only_the_machine_differs(observation.library, on_accelerator)):
        return finding
    finding = finding.given("left to the hardware")
    if not evidence.hardware_differs(on_accelerator):
        return finding  # a setting, which the user can make the same
    if has_other_width:
        remedy = _EXPLICIT_DTYPE
    elif observation.kind == "seeded":
        remedy = "save the random numbers that must be the same"
    else:
        remedy = _REMEDIES.get(observation.topic, "")
    hardware = tuple(suspect for suspect in finding.suspects if suspect.is_hardware)
    return replace(finding, suspects=hardware or finding.suspects, fix=remedy).given("by hardware")


def lacking_by_hardware(finding: Finding, observation: Observation, evidence: Evidence) -> Finding:
    """Note on a probe that only one side could run if that is for want of a kernel."""
    on_accelerator = finding.device != "cpu"
    may_lack = on_accelerator or observation.kind == "unspecified"
    if not may_lack or "leaves doubt" in finding.circumstances:
        return finding
    before = evidence.a.result(finding.device, finding.subject)
    if observation.ran_out_of_memory or (before and before.ran_out_of_memory):
        return finding
    only_the_machine = evidence.only_the_machine_differs(observation.library, on_accelerator)
    if not (only_the_machine and evidence.hardware_differs(on_accelerator)):
        return finding
    return finding.given("by hardware", "as expected")


def _may_vary(finding: Finding, observation: Observation) -> bool:
    """Streams and unspecified behaviour may. So may an image, whose pixels round to integers."""
    if observation.kind in ("seeded", "unspecified"):
        return True
    part = observation.values.get(finding.layer)
    if part is None or finding.impact != "values" or finding.gap is None:
        return False
    is_an_image = len(part.shape) >= 2 and not is_float(part.dtype) and part.dtype != "int64"
    return is_an_image and finding.gap < _ONE_GREY_LEVEL


def _has_other_width(finding: Finding, observation: Observation, evidence: Evidence) -> bool:
    """Return whether the same integers are in C's `long`, which has 32 bits on Windows."""
    before = evidence.a.result(finding.device, finding.subject)
    on_windows = [side.system.os == "Windows" for side in (evidence.a, evidence.b)]
    if finding.impact != "dtype" or before is None or on_windows.count(True) != 1:
        return False
    dtypes = {each.values[finding.layer].dtype.lstrip("u") for each in (before, observation)}
    return dtypes == {"int32", "int64"}
