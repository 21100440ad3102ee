"""Every seeded sampler and initialiser."""

from __future__ import annotations

from typing import Iterator

from ..probe import Probe, Run, Target, rows, table
from .grid import TORCH_SETUP, agreeing, in_dtypes, sweep

SETUP = (
    TORCH_SETUP
    + """
import torch.distributions as D
from torch.utils import data
blank = torch.zeros(5, 8, dtype=dtype, device=device)
ones = blank + 1
like = {"dtype": dtype, "device": device}
"""
)

SAMPLERS = """
rand                torch.rand(40, **like)
randn               torch.randn(40, **like)
randn_few           torch.randn(5, **like)
normal              torch.normal(ones, ones * 2)
bernoulli           torch.bernoulli(ones * 0.25), blank.bernoulli_(0.25)
exponential         blank.exponential_()
dropout             F.dropout(ones, 0.25)
"""
RARER_SAMPLERS = (
    rows("uniform_ log_normal_ cauchy_ random_", "blank.{}()")
    + """
geometric           blank.geometric_(0.25)
poisson             torch.poisson(ones * 4), torch.poisson(ones * 40)
multinomial         torch.multinomial(ones, 3), torch.multinomial(ones, 1)
multinomial_replace torch.multinomial(ones, 6, replacement=True)
dropout2d           F.dropout2d(ones[..., None, None])
alpha_dropout       F.alpha_dropout(ones, training=True)
attention_dropout   F.scaled_dot_product_attention(*[make(1, 1, 5, 8)] * 3, dropout_p=0.5)
lstm_dropout        nn.LSTM(8, 8, 2, dropout=0.5).to(**like)(ones[:, None])[0]
rrelu               F.rrelu(-ones, training=True)
gumbel_softmax      F.gumbel_softmax(ones)
strided             blank.t().normal_(), ones[:, ::2].uniform_()
"""
    + rows(
        "xavier_uniform_ xavier_normal_ kaiming_uniform_ kaiming_normal_ trunc_normal_",
        "nn.init.{}(blank)",
    )
)
IN_FLOAT32 = """
orthogonal_         nn.init.orthogonal_(blank)
sparse_             nn.init.sparse_(blank, 0.5)
randint             torch.randint($bound, (6,), device=device)
randperm            torch.randperm(12, device=device)
float64             torch.rand(6, dtype=torch.float64, device=device), torch.randn(20, dtype=torch.float64, device=device)
distribution        D.$distribution.sample()
"""
ON_THE_HOST = """
weights             nn.utils.parameters_to_vector(nn.$module.parameters())
random_split        [part.indices for part in data.random_split(range(10), [7, 3])]
split_fractions     [part.indices for part in data.random_split(range(11), [0.5, 0.3, 0.2])]
"""
WITH_A_GENERATOR = """
generator           torch.rand(6, generator=torch.Generator(device).manual_seed(2**40 + 3), device=device)
shuffle             [int(item) for item in data.DataLoader(range(10), shuffle=True)], torch.rand(2)
samplers            list(data.RandomSampler(range(9), True, 5)), list(data.WeightedRandomSampler([1, 2, 3, 4], 5)), list(data.SubsetRandomSampler([5, 6, 7, 8]))
distributed_sampler list(data.DistributedSampler(range(10), 3, 1))
"""
# Two GPU models give the same start and part ways at a length that depends on their number of multiprocessors.
LONG = (
    rows("rand randn", "torch.{}(2**21, **like)[-40:]")
    + "randperm torch.randperm(40000, device=device)[-12:]"
)

_DISTRIBUTIONS = "Gamma(ones,ones) Beta(ones/2,ones) Dirichlet(ones) Categorical(ones) Binomial(30,ones/4) Laplace(blank,ones) StudentT(ones*5)"
_MODULES = "Linear(6,7) Conv2d(2,3,3) ConvTranspose2d(2,3,3) Embedding(7,6) GRU(2,3) MultiheadAttention(4,2)"


def probes(target: Target) -> Iterator[Probe]:
    axes = {
        "bound": {"small": "1000", "30_bits": "2**30", "40_bits": "2**40"},
        "distribution": _by_name(_DISTRIBUTIONS),
        "module": _by_name(_MODULES),
    }

    def seeded(calls: str, prefix: str = "torch.random") -> Iterator[Probe]:
        for probe in table(prefix, calls, "seeded", "", **axes):
            yield probe._replace(run=Run(f"torch.manual_seed(7); {probe.call}"))

    yield from sweep(seeded(SAMPLERS), target, by_default=3, checked=False)
    yield from sweep(seeded(RARER_SAMPLERS), target, checked=False)
    yield from in_dtypes(
        seeded(IN_FLOAT32 + (ON_THE_HOST if target.device == "cpu" else "")), target, ["float32"]
    )
    fill = agreeing(
        "torch.in_place.random_fill",
        "(blank.t().normal_() != 0).all() & (blank[:, ::2].uniform_(9, 10) > 8).all()",
        "a filled tensor",
        "True",
    )
    yield from in_dtypes([fill], target, ["float32"])
    yield from in_dtypes(seeded(WITH_A_GENERATOR), target, ["float32"])
    if target.deep or target.device != "cpu":
        yield from in_dtypes(seeded(LONG, "torch.random.long"), target, ["float32"])


def _by_name(calls: str) -> dict[str, str]:
    return {call.partition("(")[0].lower(): call.replace(",", ", ") for call in calls.split()}
