"""numpy: promotion, reductions, BLAS, seeded streams, and the everyday functions of data preparation."""

from __future__ import annotations

from typing import Iterator

from ..probe import Probe, Target, each, rows, table

SETUP = """
import io
import numpy as np
from .inputs import noise
from .inputs import random_bytes
x = np.array(noise(48)).reshape(6, 8)
x32 = x.astype("float32")
v = np.array(noise(9, seed=1))
long = np.resize(np.array(noise(997), "float32") + 1, 40000)
square = np.array(noise(25, seed=2)).reshape(5, 5) + 4 * np.eye(5)
large = np.resize(noise(997), (128, 128))
pixels = np.frombuffer(random_bytes(6), "uint8")
ties = np.frombuffer(random_bytes(40), "uint8") % 4 * 1.0
edges = np.array([-2.5, -1, -0.5, 0, 0.5, 1.5, 1e-30, 1e30, np.inf, np.nan])
gaps = np.array([2, np.nan, 1, 2, np.nan, -7])
words = np.array(["b", "None", "caf\\u00e9 ", "", "B"])
rng = np.random.default_rng(7)
legacy = np.random.RandomState(7)
"""

PROMOTION = """
array           np.array([200, 3], "$dtype") * $operand
scalar          np.array([100], "$dtype")[0] + $operand
division        [(pixels / 255).dtype.name, (pixels // 2.0).dtype.name, (x32 / np.sqrt(64)).dtype.name, (x32 / x.std()).dtype.name]
mixed           [np.result_type(a, b).name for a in ("u1", "i4", "u8") for b in ("i1", "f2", "f4")]
comparison      [bool(np.float32(0.1) == 0.1), bool(np.array([0.1], "float32")[0] > 0.1), bool(np.uint64(2**63) == np.int64(2**63 - 1))]
where           np.where(pixels > 99, pixels, 0.5).dtype.name, np.where(pixels > 99, pixels, 0).dtype.name
out_of_range    np.array([300, -1], "uint8")
"""
# Before numpy 2, the default integer has 32 bits on Windows.
DEFAULT_INTEGER = """
reductions      [reduce(np.ones(2, dtype)).dtype.name for reduce in (np.sum, np.mean, np.cumsum, np.sqrt, np.floor) for dtype in ("?", "u1", "f2")]
literals        [np.array(items).dtype.name for items in ([1], [1.0], [2**63], [1, None], [True, 2], [np.float32(1), 1.0])]
"""
ARRAYS = (
    rows("sum mean std var min argmax median cumsum prod nanmean ptp", "np.{}(x32, axis=1)")
    + rows(
        "exp log log1p sqrt tanh sin arcsin round floor sign isfinite nan_to_num", "np.{}(edges)"
    )
    + """
long_sum        long.sum(), long.mean(), long.reshape(200, 200).sum(axis=0), long[::20].astype("float16").mean()
percentile      np.percentile(x32, [0, 12.5, 50, 99]), np.quantile(pixels, 0.3), np.nanpercentile(gaps, 40)
average         np.average(x, axis=0, weights=pixels)
covariance      np.cov(x), np.corrcoef(x32)
histogram       np.histogram(x32, 5), np.histogram(ties, "auto")
digitize        np.digitize(edges, [-1, 0, 1.5]), np.searchsorted([0, 0, 1.5], edges)
bincount        np.bincount(ties.astype(int), weights=ties)
unique_inverse  np.unique(ties.reshape(5, 8), return_index=True, return_inverse=True, return_counts=True)
unique_rows     np.unique(ties.reshape(20, 2) > 1, axis=0, return_inverse=True)
sets            np.isin(gaps, [2, np.nan]), np.intersect1d(ties, gaps), np.setdiff1d(gaps, [1])
stable_sort     np.argsort(ties, kind="stable"), np.lexsort([ties[::-1], ties])
clip            np.clip(edges, -1, 1), np.clip(pixels, 10, 200.5), np.clip(v, np.nan, 0)
modulo          np.mod(edges[:6], -2), edges[:6] // 0.5, np.array([-7, 7]) // 2
complex_sign    np.sign(np.array([3 + 4j, -2j]))
linspace        np.linspace(0, 1, 7), np.linspace(-5, 5, 8, dtype=int), np.logspace(0, 2, 4), np.geomspace(1, 9, 3)
arange          np.arange(0, 1, 0.1), np.arange(np.float32(3)), np.arange(1, 1.3, 0.1)
interp          np.interp(edges, [-1, 0, 2], [5, 7, 3])
gradient        np.gradient(pixels), np.diff(pixels)
pad             np.pad(pixels, 7, mode="$padding")
convolve        np.convolve(v, [1, 2, 3], "same"), np.correlate(v, v[:3])
polyfit         np.polyfit(np.arange(9), v, 2)
ragged          np.array([[1, 2], [3]])
cross           np.cross(x[0, :3], x32[1, :3]), np.outer(pixels, pixels[:2]), np.trace(x32), np.kron(pixels[:2], pixels[:2])
select          np.select([v > 0.5, v < 0], [v.astype("float32"), 0]), np.full(2, 0.5, int), np.append(pixels, []), np.insert(pixels, 1, 7.9)
integer_input   np.round(pixels, -1), np.ceil(pixels), np.trunc(pixels), np.median(pixels), np.power(pixels, 2), np.unwrap(pixels)
empty           np.mean(v[:0]), np.unique(v[:0]), np.nanmax(gaps[1:2]), np.isclose(edges, edges[::-1]), np.any(np.array([2, 0], object))
quantile_method np.percentile(ties, [10, 50], method="nearest")
windows         np.hanning(6), np.kaiser(5, 3), np.sinc(v), np.polyval(v[:3], pixels)
split           np.array_split(np.arange(7), 3), np.meshgrid([1, 2], [3, 4, 5])
masked          np.ma.masked_invalid(gaps).mean(), np.ma.masked_invalid(gaps).filled()
strings         np.char.strip(words), np.sort(words), np.char.upper(words), v[:2].astype("float32").astype(str)
dates           np.array(["2024-02-29T12:30", "NaT"], "datetime64").astype("int64")
loadtxt         np.loadtxt(io.StringIO("1 2e-1 # note\\n3 nan")), np.genfromtxt(io.StringIO("1,\\nNone,4"), delimiter=",")
save            file = io.BytesIO(); np.save(file, np.asfortranarray(x32)); file.seek(0); np.load(file)
load_objects    file = io.BytesIO(); np.save(file, np.array([{}, 1], object)); file.seek(0); np.load(file)
scalar_text     repr(np.float64(1.5)), str([np.int64(3), np.bool_(True)]), str(np.float32(1e7)), f"{np.float32(0.1)}"
array_text      str(x32[0]), repr(pixels), repr(np.arange(2000.0))
"""
)
LINALG = (
    """
matmul          (large.astype("$float") @ large.T.astype("$float"))[::8, ::4]
dot             np.dot(long[:4000], long[1:4001]), x32 @ x32[0]
einsum          np.einsum("ij,kj->ik", x32, x32)
solve           np.linalg.solve(square, v[:5]), np.linalg.solve(np.stack([square] * 5), square)
lstsq           np.linalg.lstsq(x.T, v[:8])[0]
singular_values np.linalg.svd(x32, compute_uv=False)
eigenvalues     np.linalg.eigvalsh(square @ square.T)
cholesky        np.linalg.cholesky(square @ square.T)
"""
    + rows("fft rfft irfft fft2", "np.fft.{}(x32[:2])")
    + rows("inv pinv det norm matrix_rank", "np.linalg.{}(square)")
)
STREAMS = """
uniform         $generator.uniform(size=6)
normal          $generator.normal(size=6)
permutation     $generator.permutation(12)
choice          $generator.choice(50, 6), $generator.choice(50, 6, replace=False), $generator.choice(3, 6, p=[0.2, 0.3, 0.5])
continuous      np.hstack([$generator.beta(0.2, 0.4, 3), $generator.gamma(2, size=3), $generator.exponential(size=3), $generator.dirichlet([0.05, 0.05, 0.08])])
discrete        np.hstack([$generator.poisson(20, 3), $generator.binomial(90, 0.4, 3), $generator.multinomial(9, [0.5, 0.5]), $generator.zipf(1.5, 3)])
integers        rng.integers(100, size=6), rng.integers(2**40, size=2), legacy.randint(100, size=6)
float32         rng.random(6, dtype="float32"), rng.standard_normal(6, dtype="float32")
global_seed     np.random.seed(7); np.random.rand(3), np.random.randn(3)
"""
TIES = """
argsort_ties    np.argsort(ties)
argpartition    np.argpartition(x.ravel(), 5)
"""
OVERFLOW = """
cast_overflow   np.array([-1.5, 256.0, 300.7]).astype("uint8"), edges.astype("int32")
"""


def probes(target: Target) -> Iterator[Probe]:
    operands = {
        "int": "200",
        "large_int": "300",
        "float": "0.1",
        "float64": "np.float64(0.1)",
        "int64": "np.int64(3)",
    }
    yield from table(
        "numpy.promotion", PROMOTION, dtype=each("uint8 float16 float32"), operand=operands
    )
    yield from table("numpy.promotion", DEFAULT_INTEGER, "unspecified", "integer width")
    yield from table("numpy", ARRAYS, padding=each("reflect wrap mean linear_ramp"))
    yield from table(
        "numpy.nan",
        rows(
            "unique sort argmin nanargmax max median nanmedian nanstd nancumsum diff", "np.{}(gaps)"
        ),
    )
    yield from table("numpy.linalg", LINALG, float=each("float32 float64"))
    yield from table("numpy.random", STREAMS, "seeded", generator=each("rng legacy"))
    yield from table("numpy", TIES, "unspecified", "ties")
    yield from table("numpy", OVERFLOW, "unspecified", "overflow")
