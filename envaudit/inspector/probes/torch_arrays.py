"""Reductions, sorting, indexing, linear algebra and signal processing."""

from __future__ import annotations

from typing import Iterator

from ..probe import Probe, Target, each, rows, table
from .grid import NARROW_FIRST, TORCH_SETUP, expanded, in_dtypes, sweep

SETUP = (
    TORCH_SETUP
    + """
x = make(5, 9, low=-1, high=2)
ties = make.of([[2, 0, 2, -3, -3, 1], [0, 0, 0, 0, 0, 0]])
odd = make.of([[1, nan, 3, 2], [inf, 1, -inf, 0], [-inf, -inf, -inf, -inf], [nan, nan, nan, nan]])
single = make(3, 1)
empty = make(2, 0)
long = make(2, 3000, low=0.5, high=1.5)
offset = make(2, 64, low=992, high=1056)
index = make.integers(5, 7)
source = make(7, 9, seed=1)
a = make(6, 20)
b = make(20, 7)
batch = make(3, 4, 20)
square = make(5, 5) + 4 * torch.eye(5, dtype=dtype, device=device)
positive = square @ square.t()
tall = make(8, 5, seed=2)
signal = make(48)
window = torch.hann_window(16, dtype=dtype, device=device)
"""
)

REDUCTIONS = (
    rows(
        "sum mean prod std var amax amin logsumexp nansum nanmean cumsum cumprod logcumsumexp softmax log_softmax",
        "torch.{}($x, dim=1)",
    )
    + """
norm            torch.linalg.vector_norm($x, $order, dim=1)
max             $x.max()
median          $x.median(dim=1).values
var_biased      $x.var(dim=1, unbiased=False)
normalize       F.normalize($x)
"""
)
# A sum kept in a 16-bit dtype stops growing after a few hundred terms.
ACCUMULATION = """
sum             long.sum(1), long.t().contiguous().sum(0)
mean            long.mean(1), long.mean()
var             long.var(1), offset.std(1)
cumsum          long.cumsum(1)[:, -1]
norm            long.norm(1), torch.linalg.vector_norm(long, 1, dim=1), torch.linalg.vector_norm(long), torch.linalg.vector_norm(long, 3)
softmax         long.softmax(1)[:, :4], long.logsumexp(1)
dot             long[0] @ long[1], long @ long[0]
matmul          long @ long.t(), long.t().contiguous().t() @ long.t().contiguous()
bmm             torch.bmm(long[None], long.t()[None])
linear          F.linear(long, long)
avg_pool        F.avg_pool1d(long[None], 3000), F.adaptive_avg_pool2d(long.reshape(1, 2, 50, 60), 1)
layer_norm      F.layer_norm(long, (3000,))[:, :20]
batch_norm      F.batch_norm(long.t(), None, None, training=True)[:20]
mse_loss        F.mse_loss(long, -long)
overflow        (long * 64).mean(), (long * 64).mean(1)
norm_overflow   (long * 8).norm(), (long * 64).std()
"""
ORDER = """
stable_sort     ties.sort(stable=True, descending=True)
sort_nan        odd.sort().values, odd.topk(2).values
argmax          ties.argmax(1), ties.argmin(1), odd.argmax(1)
cummax          ties.cummax(1), odd.cummin(1).values
quantile        x.quantile(0.3, dim=1), ties.quantile(0.5, interpolation="nearest"), odd.nanquantile(0.5, dim=1)
nanmedian       odd.nanmedian(dim=1).values, ties.median(), ties.kthvalue(3).values, ties.mode().values
unique          ties.unique(return_inverse=True, return_counts=True), ties.unique(dim=1), ties.unique_consecutive()
searchsorted    torch.searchsorted(make.of([-3, 0, 0, 2]), ties), torch.bucketize(ties, make.of([0, 1]), right=True)
histc           ties.histc(5), ties.histc(3, -3, 0), ties[1].histc(4)
bincount        index.bincount(minlength=7), index.bincount(source[:, 0])
any             ties.any(1), ties.abs().byte().all(1), ties.count_nonzero(1), torch.isin(ties, odd), torch.isclose(odd, odd)
one_hot         F.one_hot(index)
"""
TIE_ORDER = """
sort            make.integers(3, 40).to(dtype).argsort()
topk            make.integers(3, 40).to(dtype).topk(9).indices
median          ties.median(dim=1).indices, ties.mode().indices, ties.kthvalue(2).indices
unique          make.integers(99, 12).unique(sorted=False)
"""
INDEXING = """
index           x[index], x[index, index], x[x > 0.5]
index_select    x.index_select(0, index)
gather          x.gather(1, make.integers(9, 5, 8))
index_add       x.index_add(0, index, source, alpha=0.5)
index_put       x.index_put((index,), source, accumulate=True)
scatter_add     x.scatter_add(0, make.integers(5, 7, 9), source)
scatter_reduce  x.scatter_reduce(0, make.integers(5, 7, 9), source, "$reduction", include_self=False)
masked_fill     x.masked_fill(x > 1, -2)
masked_scatter  x.masked_scatter(x > 1, source)
embedding       F.embedding(index, x, padding_idx=1, scale_grad_by_freq=True)
embedding_bag   F.embedding_bag(index, x, torch.tensor([0, 3, 3], device=device), mode="$bag")
repeat          x.repeat_interleave(index[:5], dim=0)
rearrange       torch.cat([x.roll(2, 1), x.flip(0), x.tril(1), x.triu(-1)])
unfold          x.unfold(1, 4, 2)
diff            x.diff(n=2)
sort            x.sort(dim=0).values
topk            x.topk(3).values
"""
PRODUCTS = """
matmul          a @ b
batched         batch @ b
addmm           torch.addmm(b[0], a, b, beta=0.5, alpha=2)
baddbmm         torch.baddbmm(batch[:, :, :4], batch, batch.transpose(1, 2), beta=0)
mv              a @ b[:, 0]
einsum          torch.einsum("bij,kj,jl->bikl", batch, a[:2], b[:, :2])
outer           torch.outer(a[0], b[0])
kron            torch.kron(a[:2, :3].contiguous(), b[:3, :4].contiguous())
cross           torch.cross(x[:3, :3], source[:3, :3], dim=1)
cosine          F.cosine_similarity(a, b.t()[:6])
pairwise        F.pairwise_distance(a, b.t()[:6])
"""
# Vectors of a decomposition have no fixed sign, so those are judged by what they rebuild.
LINALG = (
    rows("inv det pinv matrix_exp matrix_norm cond svdvals", "torch.linalg.{}(square)")
    + """
slogdet         torch.linalg.slogdet(square)[1]
solve           torch.linalg.solve(square, tall.t())
triangular      torch.linalg.solve_triangular(square.triu(), tall.t(), upper=True)
lstsq           torch.linalg.lstsq(tall, source[:1, :8].t()).solution
cholesky        torch.linalg.cholesky(positive)
eigvalsh        torch.linalg.eigvalsh(positive)
qr              torch.linalg.qr(tall)[1].abs()
matrix_power    torch.linalg.matrix_power(square, -2)
cdist           torch.cdist(a, b.t()), torch.cdist(make(26, 20), b.t()[:2])
cov             torch.cov(x), torch.corrcoef(x)
fft             torch.fft.fft(signal).abs()
rfft2           torch.view_as_real(torch.fft.rfft2(x, norm="ortho"))
irfft           torch.fft.irfft(torch.fft.rfft(signal)[:20])
stft            torch.view_as_real(torch.stft(signal, 16, window=window, return_complex=True))
"""
)
DEGENERATE = """
rank            torch.linalg.matrix_rank(ties), torch.linalg.pinv(ties), torch.linalg.slogdet(ties[:, :2])
nan_times_zero  torch.addmm(odd[:2, :2], ties, ties.t(), beta=0)
zero_vectors    F.cosine_similarity(ties, ties), F.cosine_similarity(ties * 1e-6, ties * 1e-6), torch.cdist(ties, ties)
windows         [window(7, dtype=dtype, device=device) for window in (torch.hamming_window, torch.blackman_window, torch.kaiser_window)]
"""


def probes(target: Target) -> Iterator[Probe]:
    orders = {"l1": "1", "l2": "2", "max": "inf"}

    def reductions(inputs: str, kind: str = "") -> Iterator[Probe]:
        return table("torch.reduce", REDUCTIONS, kind, x=each(inputs), order=orders)

    indexing = list(
        table("torch.index", INDEXING, reduction=each("mean amax"), bag=each("mean max"))
    )
    products = list(table("torch.linalg", PRODUCTS))
    for probe in sweep(reductions("ties"), target, "weighted", checked=False):
        # Any one of the tied elements may get a median's gradient.
        yield probe._replace(kind="unspecified", topic="ties") if "median" in probe.id else probe
    yield from in_dtypes(
        reductions("odd single empty" if target.deep else "odd", "unspecified"), target, ["float32"]
    )
    yield from sweep(
        table("torch.accumulate", ACCUMULATION), target, dtypes=NARROW_FIRST, checked=False
    )
    yield from sweep(table("torch.order", ORDER), target, checked=False)
    yield from in_dtypes(
        table("torch.tie_order", TIE_ORDER, "unspecified", "ties"), target, ["float32"]
    )
    yield from sweep(indexing + products, target, "weighted")
    yield from in_dtypes(table("torch.linalg", DEGENERATE), target, ["float32"])
    if target.deep:
        yield from sweep(reductions("x"), target, "weighted")
        yield from expanded([*reductions("x"), *indexing, *products], target)
    yield from sweep(table("torch.linalg", LINALG), target, dtypes=["float32"])
