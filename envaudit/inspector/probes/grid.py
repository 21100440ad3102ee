"""Crosses torch's table rows with dtypes, and adds the checks that they must pass."""

from __future__ import annotations

from typing import Iterable, Iterator, Sequence

from ..probe import FLOAT64, REPEAT, Probe, Run, Target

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
    """`checks` are FLOAT64, REPEAT and layouts. Layouts are checked in float32, where faults show best."""
    for probe in probes:
        *statements, result = probe.run.code.split("; ")
        code = "; ".join([*statements, f"make.with_gradient(({result}))"]) if gradient else probe.run.code
        for dtype in dtypes:
            options = {"dtype": dtype, "device": target.device, **({"gradient": gradient} if gradient else {})}
            runs = {against: Run(expected.code, options) for against, expected in probe.checks.items()}
            for check in checks:
                if check in (FLOAT64, REPEAT):
                    runs[check] = Run(code, {**options, "exact": check == FLOAT64})
                elif dtype == "float32":
                    runs[f"{check} inputs"] = Run(code, {**options, "layout": check})
            yield probe._replace(id=f"{probe.id}.{dtype}", run=Run(code, options), checks=runs)


def agreeing(probe_id: str, call: str, against: str, expected: str, kind: str = "") -> Probe:
    """A call whose result must equal another's within rounding."""
    return Probe(probe_id, call, Run(call), kind, {against: Run(expected)})


def sweep(
    probes: Iterable[Probe],
    target: Target,
    gradient: str = "",
    dtypes: Sequence[str] = FLOATS,
    by_default: int = 1,
    checked: bool = True,
) -> Iterator[Probe]:
    """A deep snapshot takes all of `dtypes` and every check; a default one takes the first `by_default` of them."""
    checks = (FLOAT64, REPEAT, *LAYOUTS) if target.deep and checked else ()
    return in_dtypes(probes, target, dtypes if target.deep else dtypes[:by_default], gradient, checks)


def expanded(probes: Iterable[Probe], target: Target) -> Iterator[Probe]:
    """The same calls on inputs whose first dimension has stride 0."""
    for probe in in_dtypes(probes, target, ["float32"]) if target.deep else ():
        run, copy = (
            Run(probe.run.code, {**probe.run.options, "layout": layout}) for layout in ("expanded", "repeated")
        )
        yield probe._replace(id=f"{probe.id}.expanded", run=run, checks={"contiguous inputs": copy})
