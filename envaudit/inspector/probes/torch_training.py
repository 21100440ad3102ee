"""What surrounds a model: autocast, optimisers, schedules, data loading, saving and loading."""

from __future__ import annotations

from typing import Iterator

from ..probe import Probe, Target, each, rows, table
from .grid import TORCH_SETUP, in_dtypes

SETUP = (
    TORCH_SETUP
    + """
import argparse
import collections
import io
import numpy as np
from torch import optim
from torch.optim import lr_scheduler
from torch.utils import data
from torch.utils.checkpoint import checkpoint
x = make(1, 2, 4, 4)
w = make(2, 2, 1, 1)
weight = nn.Parameter(make(6))
sgd = optim.SGD([weight], lr=0.5, momentum=0.9)
def autocast_dtype(function, *inputs):
    with torch.autocast(device.partition(":")[0]):
        return function(*inputs).dtype
def reloaded(value):
    file = io.BytesIO()
    torch.save(value, file)
    return torch.load(io.BytesIO(file.getvalue()))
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
def with_gradient(module):
    module.to(device)(x).sum().backward()
    return module
"""
)

AUTOCAST = (
    rows("matmul", "autocast_dtype(torch.{}, x, x)")
    + rows("linear", "autocast_dtype(F.{}, x, x[0, 0])")
    + rows("conv2d conv_transpose2d", "autocast_dtype(F.{}, x, w)")
    + rows("softmax log_softmax cumsum sum prod", "autocast_dtype(torch.{}, x.$narrow(), 1)")
    + rows("avg_pool2d max_pool2d adaptive_avg_pool2d interpolate group_norm", "autocast_dtype(F.{}, x.$narrow(), 2)")
    + rows("mse_loss cosine_similarity", "autocast_dtype(F.{}, x.$narrow(), x.$narrow())")
    + """
prelu           autocast_dtype(F.prelu, x, w[0, :, 0, 0])
layer_norm      autocast_dtype(F.layer_norm, x.$narrow(), (4,))
pad             autocast_dtype(F.pad, x.$narrow(), (1, 1, 1, 1), "reflect")
attention       autocast_dtype(F.scaled_dot_product_attention, x, x, x)
cat             autocast_dtype(torch.cat, [x, x.$narrow()])
einsum          autocast_dtype(torch.einsum, "abij,abjk->abik", x, x)
"""
)
# Whether oneDNN takes these, and so their dtype, depends on the instruction set.
AUTOCAST_RECURRENT = rows("LSTM GRU", "autocast_dtype(lambda: nn.{}(4, 4).to(device)(x[0])[0])")
DEFAULTS = """
tensor_dtypes   str([made.dtype for made in (torch.tensor([1, 2.0]), torch.full((1,), 1), torch.arange(2.0), torch.tensor(2**40), torch.full((1,), True))])
from_numpy      torch.tensor([np.float64(0.1), 1]), torch.as_tensor(np.arange(2, dtype="uint8")), torch.ones(1) * np.float64(0.1)
meshgrid        torch.meshgrid(torch.arange(2), torch.arange(3))
implicit_dim    F.softmax(x[0, :, :2]), F.log_softmax(x[0, 0])
tensor_text     str(x[0, 0, 0].cpu() * 1e-3), f"{torch.tensor(0.1)}", str(torch.arange(3.0))
module_grads    model = with_gradient(nn.Linear(4, 1)); model.zero_grad(); model.bias.grad
clip_grad_norm  (weight * 9).sum().backward(); nn.utils.clip_grad_norm_([weight], 1.0), weight.grad
clip_nan        (weight / make.of([1, 1, 0, 1, 1, 1])).sum().backward(); nn.utils.clip_grad_norm_([weight], 1.0), weight.grad
state_keys      list(nn.Sequential(nn.BatchNorm1d(2), nn.utils.weight_norm(nn.Linear(2, 2))).state_dict())
partial_state   norm = with_gradient(nn.BatchNorm2d(2)); missing = norm.load_state_dict({"bias": w[0, :, 0, 0]}, strict=False).missing_keys; missing, norm.state_dict()
pad_sequence    nn.utils.rnn.pad_sequence([x[0, 0, :2], x[0, 1]])
spectral_norm   layer = nn.utils.spectral_norm(nn.Linear(4, 2)); layer.weight_u.fill_(0.5); layer.weight_orig.data = x[0, 0, :2].cpu(); [layer(x.cpu()) for _ in range(3)]; layer.weight
collate         next(iter(data.DataLoader([{"number": 0.5, "whole": 1, "flag": True, "text": "a", "pair": (1, 2)}] * 3, batch_size=2)))
collate_kinds   type(next(iter(data.DataLoader([$sample] * 2, batch_size=2)))).__name__
last_batch      [len(batch) for batch in data.DataLoader(range(7), batch_size=3)]
load            reloaded({"view": x[0, :, 1].t(), "half": w.half(), "step": 3})
load_object     reloaded(argparse.Namespace(rate=1)).rate
load_array      reloaded(np.arange(3.0))
"""
# Making an optimiser imports torch's compiler, which takes as long as the rest of a default snapshot.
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
_RESUMABLE = {"exponential": "ExponentialLR, 0.9", "step": "StepLR, 7", "cosine": "CosineAnnealingLR, 30"}


def probes(target: Target) -> Iterator[Probe]:
    narrow = "bfloat16" if target.device == "cpu" else "half"
    samples = {
        "tuple": "(1, 2)",
        "ordered_dict": "collections.OrderedDict(a=1)",
        "user_dict": "collections.UserDict(a=1)",
    }
    optimisers = each("SGD Adam AdamW Adamax NAdam RAdam RMSprop Adagrad Adadelta")
    found = [
        *table("torch.autocast", AUTOCAST.replace("$narrow", narrow)),
        *table("torch.autocast", AUTOCAST_RECURRENT, "unspecified"),
        *table("torch.default", DEFAULTS, sample=samples),
        *table(
            "torch.optim",
            OPTIMISERS if target.deep else "",
            optimizer=optimisers,
            schedule=_SCHEDULES,
            resumable=_RESUMABLE,
        ),
    ]
    return in_dtypes(found, target, ["float32"])
