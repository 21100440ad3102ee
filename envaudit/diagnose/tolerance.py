"""Where rounding ends. docs/measurements.md gives the measurements behind these figures."""

from typing import NamedTuple


class Tolerance(NamedTuple):
    between_cpus: float
    with_accelerator: float
    against_reference: float


_WIDE = Tolerance(1e-5, 5e-5, 1e-4)
_NARROW = {"bfloat16": Tolerance(3e-2, 5e-2, 8e-2), "float16": Tolerance(4e-3, 8e-3, 1e-2)}
REDUCED_MANTISSA = 16  # an op that keeps no more bits than this is not computing in float32


def rounding_limit(dtype: str, *devices: str) -> float:
    """Return the largest gap between two runs on these devices that counts as rounding."""
    tolerance = _NARROW.get(dtype, _WIDE)
    return tolerance.between_cpus if set(devices) <= {"cpu"} else tolerance.with_accelerator


def correctness_limit(dtype: str) -> float:
    """Return the largest gap to a reference, such as float64, that counts as right."""
    return _NARROW.get(dtype, _WIDE).against_reference


class RecordedTolerance(NamedTuple):
    """For a user's whole model, in which rounding has had many layers to grow."""

    data: float
    layer: float
    gradient: float
    update: float


RECORDED = RecordedTolerance(data=1e-4, layer=1e-4, gradient=3e-2, update=5e-2)
RECORDED_IN_16_BITS = RecordedTolerance(data=3e-2, layer=5e-2, gradient=0.5, update=0.5)
