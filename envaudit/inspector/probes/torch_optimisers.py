"""Optimisers and schedules. Making one imports torch's compiler, which takes as long as a whole default snapshot."""

from __future__ import annotations

from typing import Iterator

from ..probe import Probe, Target, each, table
from .grid import TORCH_SETUP, in_dtypes

SETUP = (
    TORCH_SETUP
    + """
from torch import optim
from torch.optim import lr_scheduler
from torch.utils.checkpoint import checkpoint
x = make(1, 2, 4, 4)
weight = nn.Parameter(make(6))
sgd = optim.SGD([weight], lr=0.5, momentum=0.9)
def update(optimizer, steps=6):
    start = weight.detach().clone()
    for _ in range(steps):
        optimizer.zero_grad()
        ((weight - 3) ** 2).sum().backward()
        optimizer.step()
    return weight.detach() - start
def rates(schedule, *metric):
    return [(sgd.step(), schedule.step(*metric), sgd.param_groups[0]["lr"])[2] for _ in range(14)]
def resumed_rates(schedule, argument):
    rates(schedule(sgd, argument))
    return rates(schedule(sgd, argument, last_epoch=13))
"""
)

OPTIMISERS = """
optimizer       update(optim.$optimizer([weight], lr=0.1))
weight_decay    update(optim.$optimizer([weight], lr=0.1, weight_decay=0.1, foreach=True))
default_rate    [getattr(optim, name)([weight]).defaults["lr"] for name in ("Adam", "AdamW", "RMSprop", "Adagrad", "Adadelta")]
nesterov        update(optim.SGD([weight], lr=0.1, momentum=0.9, nesterov=True))
amsgrad         update(optim.AdamW([weight], lr=0.1, amsgrad=True, maximize=True))
fused           update(optim.AdamW([weight], lr=0.1, fused=True))
zero_grad       update(sgd, 1); sgd.zero_grad(); sgd.step(); weight.grad, weight
schedule        rates(lr_scheduler.$schedule)
plateau         rates(lr_scheduler.ReduceLROnPlateau(sgd, patience=3), 1.0)
resume          resumed_rates(lr_scheduler.$resumable)
reload          rates(lr_scheduler.StepLR(sgd, 3)); update(sgd, 1); other = optim.SGD([weight], lr=9); other.load_state_dict(sgd.state_dict()); update(other, 2)
averaged        model = nn.BatchNorm2d(2).to(device); average = optim.swa_utils.AveragedModel(model); model(x); average.update_parameters(model); model.bias.data += 1; average.update_parameters(model); average.state_dict()
sparse          table = nn.Embedding.from_pretrained(x[0, 0], freeze=False, sparse=True); table(torch.tensor([1, 1, 3], device=device)).sum().backward(); optim.SparseAdam(list(table.parameters()), lr=0.1).step(); table.weight
checkpoint      checkpoint(torch.sin, weight).sum().backward(); weight.grad
"""
_SCHEDULES = {
    "step": "StepLR(sgd, 3)",
    "cosine": "CosineAnnealingLR(sgd, 9)",
    "restarts": "CosineAnnealingWarmRestarts(sgd, 3, 2)",
    "one_cycle": "OneCycleLR(sgd, 1.0, 20)",
    "cyclic": "CyclicLR(sgd, 0.1, 1.0, 3)",
    "linear": "LinearLR(sgd)",
    "sequential": "SequentialLR(sgd, [lr_scheduler.ConstantLR(sgd), lr_scheduler.ExponentialLR(sgd, 0.8)], [4])",
    "chained": "ChainedScheduler([lr_scheduler.LinearLR(sgd), lr_scheduler.ExponentialLR(sgd, 0.8)])",
}
_RESUMABLE = {
    "exponential": "ExponentialLR, 0.9",
    "step": "StepLR, 7",
    "cosine": "CosineAnnealingLR, 30",
}


def probes(target: Target) -> Iterator[Probe]:
    if target.deep:
        optimisers = each("SGD Adam AdamW Adamax NAdam RAdam RMSprop Adagrad Adadelta")
        found = table(
            "torch.optim",
            OPTIMISERS,
            optimizer=optimisers,
            schedule=_SCHEDULES,
            resumable=_RESUMABLE,
        )
        yield from in_dtypes(found, target, ["float32"])
