"""Whole models and the identities that they rely on. These alone are compared across device types."""

from __future__ import annotations

from typing import Iterator

from ...common.names import FLOAT64, REPEAT
from ..probe import Probe, Run, Target, table
from .grid import TORCH_SETUP, agreeing, in_dtypes

THREADED = True
MODELS = "mlp siamese residual lstm gru text_cnn transformer"
SETUP = (
    TORCH_SETUP
    + "".join(f"from .golden import {name}\n" for name in f"{MODELS} layers_and_gradients".split())
    + """
from torch.nn.utils.fusion import fuse_conv_bn_weights
batch = make(129, 40)
weight = make(6, 40)
images = make(17, 8, 5, 5)
kernel = make(4, 8, 3, 3)
bias = make(4)
statistics = make(4, seed=1), make(4, seed=2, low=0.5, high=2)
affine = make(4, seed=3), make(4, seed=4)
"""
)

# Sizes at which the threaded and optimised kernels take over.
KERNELS = """
matmul  (make(128, 128) @ make(128, 128, seed=1)).reshape(128, 4, 32).sum(1).reshape(16, 8, 32).sum(1)
sum     make(2, 40000, low=0, high=0.01).sum(1)
conv1x1 F.conv2d(make(16, 16, 2, 2), make(8, 16, 1, 1))
"""
IDENTITIES = [
    agreeing(
        "torch.fusion.conv_batch_norm",
        "F.conv2d(images[:2], *fuse_conv_bn_weights(kernel, bias, *statistics, 1e-5, *affine))",
        "the unfused layers",
        "F.batch_norm(F.conv2d(images[:2], kernel, bias), *statistics, *affine)",
        "golden",
        "identity",
    ),
    agreeing(
        "torch.batch_invariance.linear",
        "F.linear(batch, weight)[:128]",
        "a smaller batch",
        "F.linear(batch[:128], weight)",
        "golden",
        "identity",
    ),
    agreeing(
        "torch.batch_invariance.one_row",
        "F.linear(batch, batch)[:1]",
        "a batch of one",
        "F.linear(batch[:1], batch)",
        "golden",
        "identity",
    ),
    agreeing(
        "torch.batch_invariance.conv",
        "F.conv2d(images, kernel)[:1]",
        "a batch of one",
        "F.conv2d(images[:1], kernel)",
        "golden",
        "identity",
    ),
]


def probes(target: Target) -> Iterator[Probe]:
    checks = (FLOAT64, REPEAT)
    models = for_each_model("torch.model", "layers_and_gradients", "{} model", topic="model")
    yield from in_dtypes(models, target, checks=checks)
    yield from in_dtypes(
        table("torch.kernel", KERNELS, "golden"), target, ["float32"], checks=checks
    )
    yield from in_dtypes(IDENTITIES, target)


def for_each_model(prefix: str, function: str, label: str, topic: str = "") -> Iterator[Probe]:
    """Yield a probe that calls the function of `golden` with that name, for each model."""
    for model in MODELS.split():
        run = Run(f"{function}({model}, make)")
        yield Probe(f"{prefix}.{model}", label.format(model), run, "golden", topic=topic)
