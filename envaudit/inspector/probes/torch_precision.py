"""What must run first in a process: precision under the user's own settings, and copies between devices."""

from __future__ import annotations

from typing import Iterator

from ..probe import Probe, Target, table
from .grid import TORCH_SETUP, agreeing, in_dtypes

SETUP = (
    TORCH_SETUP
    + """
from .precision import conv_bits
from .precision import matmul_bits
x = make(40)
"""
)


def probes(target: Target) -> Iterator[Probe]:
    found = [
        *_copies(target),
        *table("torch.precision", "matmul matmul_bits(device)", "precision", "matrix product"),
        *table("torch.precision", "conv conv_bits(device)", "precision", "convolution"),
    ]
    return in_dtypes(found, target, ["float32"])


def _copies(target: Target) -> Iterator[Probe]:
    """A copy through the CPU can hide a broken link between two GPUs, so direct ones go first."""
    for label, option in (("blocking", ""), ("non_blocking", ", non_blocking=True")):
        for peer in target.peers:
            probe = f"torch.copy.to_{peer.replace(':', '')}.{label}"
            yield agreeing(probe, f'x.to("{peer}"{option})', "the original", "x", topic="peer copy")
        call = f"x.cpu().clone().to(device{option})"
        yield agreeing(f"torch.copy.from_host.{label}", call, "the original", "x")
    writes = "y = torch.zeros(3, device=device); y[0] = 1; y[1] = 3; y"
    written = "torch.tensor([1.0, 3.0, 0.0])"
    yield agreeing("torch.copy.element_writes", writes, "what was written", written)
