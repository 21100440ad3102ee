"""What surrounds a model: autocast, defaults, data loading, saving and loading."""

from __future__ import annotations

from typing import Iterator

from ..probe import Probe, Target, rows, table
from .grid import TORCH_SETUP, in_dtypes

SETUP = (
    TORCH_SETUP
    + """
import argparse
import collections
import io
import numpy as np
from torch.utils import data
x = make(1, 2, 4, 4)
w = make(2, 2, 1, 1)
weight = nn.Parameter(make(6))
def autocast_dtype(function, *inputs):
    with torch.autocast(device.partition(":")[0]):
        return function(*inputs).dtype
def reloaded(value):
    file = io.BytesIO()
    torch.save(value, file)
    return torch.load(io.BytesIO(file.getvalue()))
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
    + rows(
        "avg_pool2d max_pool2d adaptive_avg_pool2d interpolate group_norm",
        "autocast_dtype(F.{}, x.$narrow(), 2)",
    )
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


def probes(target: Target) -> Iterator[Probe]:
    narrow = "bfloat16" if target.device == "cpu" else "half"
    samples = {
        "tuple": "(1, 2)",
        "ordered_dict": "collections.OrderedDict(a=1)",
        "user_dict": "collections.UserDict(a=1)",
    }
    found = [
        *table("torch.autocast", AUTOCAST.replace("$narrow", narrow)),
        *table("torch.autocast", AUTOCAST_RECURRENT, "unspecified"),
        *table("torch.default", DEFAULTS, sample=samples),
    ]
    return in_dtypes(found, target, ["float32"])
