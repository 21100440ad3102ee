"""Crosses torch's table rows with dtypes, and adds the checks that they must pass."""

from __future__ import annotations

from typing import Iterable, Iterator, Sequence

from ...common.names import FLOAT64, REPEAT
from ..probe import Probe, Run, Target

FLOATS = ("float32", "bfloat16", "float16")
NARROW_FIRST = ("bfloat16", "float16", "float32")
LAYOUTS = ("transposed", "sliced", "channels-last")

TORCH_SETUP = """
import torch
import torch.nn as nn
import torch.nn.functional as F
from math import inf
from math import nan
from .tensors import Tensors
make = Tensors(**options)
device = make.device
dtype = make.dtype
"""


def in_dtypes(
    probes: Iterable[Probe],
    target: Target,
    dtypes: Sequence[str] = FLOATS,
    gradient: str = "",
    checks: Sequence[str] = (),
) -> Iterator[Probe]:
    """Yield each probe in each dtype.

    `checks` are FLOAT64, REPEAT and layouts. Layouts are checked in float32, where faults show best.
    """
    for probe in probes:
        code = probe.run.code
        if gradient:
            statements, separator, result = code.rpartition("; ")
            code = f"{statements}{separator}make.with_gradient(({result}))"
        for dtype in dtypes:
            options: dict[str, object] = {"dtype": dtype, "device": target.device}
            if gradient:
                options["gradient"] = gradient
            runs = {against: Run(run.code, options) for against, run in probe.checks.items()}
            for check in checks:
                if check == FLOAT64:
                    inputs = "bfloat16" if dtype == "float16" else dtype  # see `rounded`
                    runs[check] = Run(code, {**options, "dtype": inputs, "exact": True})
                elif check == REPEAT:
                    runs[check] = Run(code, options)
                elif dtype == "float32":
                    runs[_on_inputs(check)] = Run(code, {**options, "layout": check})
            yield probe._replace(
                id=f"{probe.id}.{dtype}",
                run=Run(code, options),
                checks=runs,
                dtype=dtype,
                row=probe.row or probe.id,
            )


def agreeing(
    probe_id: str, call: str, against: str, expected: str, kind: str = "", topic: str = ""
) -> Probe:
    """Return a probe whose result must equal that of the code `expected` within rounding."""
    return Probe(probe_id, call, Run(call), kind, {against: Run(expected)}, topic=topic)


def sweep(
    probes: Iterable[Probe],
    target: Target,
    gradient: str = "",
    dtypes: Sequence[str] = FLOATS,
    by_default: int = 1,
    checked: bool = True,
) -> Iterator[Probe]:
    """Yield the probes in all of `dtypes` if the snapshot is deep, and else in the first few."""
    if not target.deep:
        return in_dtypes(probes, target, dtypes[:by_default], gradient)
    checks = (FLOAT64, REPEAT, *LAYOUTS) if checked else ()
    return in_dtypes(probes, target, dtypes, gradient, checks)


def expanded(probes: Iterable[Probe], target: Target) -> Iterator[Probe]:
    """For a deep snapshot, yield the same calls on inputs whose first dimension has stride 0."""
    if not target.deep:
        return
    for probe in in_dtypes(probes, target, ["float32"]):
        code, options = probe.run
        yield probe._replace(
            id=f"{probe.id}.expanded",
            run=Run(code, {**options, "layout": "expanded"}),
            checks={_on_inputs("contiguous"): Run(code, {**options, "layout": "repeated"})},
        )


def _on_inputs(layout: str) -> str:
    return f"the same call on {layout} inputs"
