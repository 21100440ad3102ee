"""The golden models in training."""

from __future__ import annotations

from typing import Iterator

from ...common.names import FLOAT64
from ..probe import Probe, Target
from . import torch_models
from .grid import agreeing, in_dtypes
from .torch_models import for_each_model

SETUP = torch_models.SETUP + "from .golden import adam_update\nfrom .golden import learns\n"


def probes(target: Target) -> Iterator[Probe]:
    # Adam is unstable in the 16-bit dtypes, which is why mixed precision keeps its weights in float32.
    steps = for_each_model("torch.steps", "adam_update", "3 Adam steps of the {} model")
    yield from in_dtypes(steps, target, ["float32"], checks=[FLOAT64])
    training = agreeing(
        "torch.training.text_cnn", "learns(make)", "a model that learns", "True", "golden"
    )
    yield from in_dtypes(
        [training._replace(call="training the text_cnn model")], target, ["float32"]
    )
