"""Elementwise functions and activations, on ordinary numbers, on their kinks and bounds, and on NaN and infinity."""

from __future__ import annotations

from typing import Iterator

from ..probe import Probe, Target, each, rows, table
from .grid import NARROW_FIRST, TORCH_SETUP, expanded, in_dtypes, sweep

SETUP = (
    TORCH_SETUP
    + """
x = make(5, 27, low=-4, high=4)
y = make(5, 27, seed=1, low=0.5, high=3)
unit = make(5, 27, seed=2, low=0.05, high=0.95)
edges = make.of([-60, -6, -3, -2.5, -1, -0.5, -0.001, 0, 0.001, 0.3, 0.5, 1, 1.5, 3, 6, 20, 60])
extremes = make.of([nan, inf, -inf, 3e38, -3e38, 1e-38])
left = make.of([-7, -1, 0, 0, 0, 1, 2, 2.5, 7, 7])
right = make.of([2, -1, 0, -2, 2, 0, 2, -0.5, -2, 0.25])
odd_left = make.of([nan, 1, inf, inf, -inf, 0, 1, 3e38])
odd_right = make.of([1, nan, inf, -inf, 2, inf, -inf, 3e38])
integers = torch.tensor([-128, -7, -1, 0, 1, 5, 127], device=device)
"""
)

_SMOOTH = (
    "abs neg exp exp2 expm1 sin cos sinh cosh tanh atan asinh erf erfc sigmoid square reciprocal i0"
)
_STEPPED = "ceil floor round trunc frac sign"
_ON_POSITIVES = "log log2 log10 log1p sqrt rsqrt lgamma digamma"
_ON_UNIT = "asin acos atanh erfinv logit tan"
_SPECIAL = "entr erfcx ndtr log_ndtr ndtri i1 i0e"
_BINARY = "add mul div pow fmod remainder atan2 hypot maximum minimum fmax copysign logaddexp xlogy"

ACTIVATIONS = (
    rows(
        "relu relu6 leaky_relu elu selu celu gelu silu mish softplus softsign hardtanh hardsigmoid hardswish hardshrink"
        " softshrink tanhshrink logsigmoid",
        "F.{}($x)",
    )
    + """
gelu_tanh       F.gelu($x, approximate="tanh")
softplus_beta   F.softplus($x, beta=2, threshold=6)
threshold       F.threshold($x, 1, -2)
prelu           F.prelu($x[None], make.of([0.25]))
rrelu           F.rrelu($x)
"""
)
WITH_ARGUMENTS = """
clamp           $x.clamp(-1, 3)
clamp_min       $x.clamp(min=0)
clamp_crossed   $x.clamp(1, -1)
clamp_tensors   $x.clamp(make.of(-1), make.of(3))
round_decimals  $x.round(decimals=1)
logit_eps       torch.logit($x, eps=0.25)
nan_to_num      $x.nan_to_num()
power           $x ** $exponent
exponential     2 ** $x
where           torch.where($x > 0, $x, 0.5)
"""
PAIRS = (
    rows(_BINARY, "torch.{}($pair)")
    + """
div_floor       torch.div($pair, rounding_mode="floor")
div_trunc       torch.div($pair, rounding_mode="trunc")
lerp            torch.lerp($pair, 0.75)
"""
)
ORDINARY = (
    rows(_SMOOTH, "torch.{}(x)")
    + rows(_ON_POSITIVES, "torch.{}(y)")
    + rows(_ON_UNIT, "torch.{}(unit)")
    + rows(_SPECIAL, "torch.special.{}(unit)")
    + rows("add mul div pow atan2 hypot maximum logaddexp", "torch.{}(y, x)")
)
BROADCAST = """
broadcast_add   x[:, :1] + y[:1]
broadcast_mul   x[:1, None] * y[:, None, :1]
broadcast_div   x / y[0, 0]
addcmul         torch.addcmul(x, y[0], unit, value=0.5)
lerp_weights    torch.lerp(x, y, unit)
"""
# A Python number may be rounded to the tensor's dtype before it is used, or overflow in it.
SCALARS = """
divide          make.of([3, 4096]) / 100000.0
multiply        make.of([0.001, 0.25]) * 100000.0
add             torch.add(make.of([1, 256]), make.of([0.001, 0.002]), alpha=1000.7)
subtract_from   70000.0 - make.of([32768, 8192])
divide_into     0.3 / make.of([3, 7])
compare         make.of([0.1, 257]) == 0.1, make.of([256, 2048]) < 256.5
fill            torch.full((2,), 0.1, dtype=dtype, device=device).masked_fill(integers[:2] < -9, -1e4)
arange          torch.arange(0, 300, 7.3, dtype=dtype, device=device)
linspace        torch.linspace(-1, 300, 40, dtype=dtype, device=device), torch.logspace(0, 2, 5, dtype=dtype, device=device)
"""
INTEGERS = """
division        integers / 2, integers // 2, integers % -3, integers.fmod(3), integers.div(2, rounding_mode="trunc")
floor_divide    left // right
power           integers ** 2, 2 ** integers[3:6], integers ** 0.5
wrap            integers.byte() + 200, integers.char().abs(), integers.byte().sum(), -integers.byte()
shift           integers << 2, integers >> 1, ~integers
rounding        [f(integers).dtype for f in (torch.round, torch.floor, torch.sqrt, torch.sigmoid)], integers.clamp(0.5, 2.5)
promotion       str([(torch.ones(shape, dtype=a) + torch.ones(1, dtype=b)).dtype for shape in ((), 1) for a, b in ((torch.float64, torch.half), (torch.int64, torch.uint8), (torch.half, torch.bfloat16))])
casts           edges.long(), edges.bool(), (edges * 1e4).half(), (edges / 7).bfloat16()
linspace        torch.linspace(-5, 5, 8, dtype=torch.int64, device=device)
"""
# The in-place ops of optimisers have written nothing, silently, to destinations that were not contiguous.
IN_PLACE = """
addcmul         x.addcmul_(y, unit, value=0.5); x
addcdiv         x.addcdiv_(unit, y, value=-0.5); x
lerp            x.lerp_(y, 0.1); x
mul_add         x.mul_(0.9).add_(y, alpha=0.1); x
sqrt            y.sqrt_().clamp_(max=1.5); y
copy            x.copy_(y[0]); x
out             torch.mul(y, unit, out=x); x
foreach         torch._foreach_addcdiv_([x], [unit], [y], 0.5); x
"""


def probes(target: Target) -> Iterator[Probe]:
    unary = (
        rows(f"{_SMOOTH} {_STEPPED} {_ON_POSITIVES} {_ON_UNIT} acosh sinc", "torch.{}($x)")
        + WITH_ARGUMENTS
        + PAIRS
    )
    exponents = {"zero": "0", "half": "0.5", "minus_one": "-1", "three": "3"}
    for prefix, calls in (("torch.math", unary), ("torch.activation", ACTIVATIONS)):
        edges = table(
            prefix, calls, x=each("edges"), pair={"edges": "left, right"}, exponent=exponents
        )
        yield from sweep(map(_with_kinks_left_open, edges), target, "sum", checked=False)
        # What a kernel makes of NaN and infinity can depend on the instruction set.
        extremes = table(
            prefix,
            calls,
            "unspecified",
            x=each("extremes"),
            pair={"extremes": "odd_left, odd_right"},
            exponent=exponents,
        )
        yield from in_dtypes(extremes, target, ["float32"])
    yield from sweep(
        table("torch.scalar", SCALARS), target, dtypes=NARROW_FIRST, by_default=2, checked=False
    )
    yield from in_dtypes(table("torch.integer", INTEGERS), target, ["float32"])
    yield from in_dtypes(
        table("torch.in_place", IN_PLACE), target, ["float32"], checks=["transposed", "sliced"]
    )
    yield from sweep(table("torch.math", BROADCAST), target, "weighted")
    if target.deep:
        yield from sweep(table("torch.math", ORDINARY), target, "weighted")
        yield from sweep(
            table("torch.activation", ACTIVATIONS, x={"ordinary": "x"}), target, "weighted"
        )
        yield from expanded(table("torch.math", ORDINARY + BROADCAST), target)


def _with_kinks_left_open(probe: Probe) -> Probe:
    """hardswish has no one gradient at 3, and older torch takes a side by the width of the CPU's vectors."""
    if probe.call.startswith("F.hardswish"):
        return probe._replace(kind="unspecified")
    return probe
