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

BITS = """
matmul  matmul_bits(device)
conv    conv_bits(device)
"""


def probes(target: Target) -> Iterator[Probe]:
    yield from in_dtypes([*_copies(target), *table("torch.precision", BITS, "precision")], target, ["float32"])


def _copies(target: Target) -> Iterator[Probe]:
    """A copy through the CPU can hide a broken link between two GPUs, so the direct ones go first."""
    for label, option in (("blocking", ""), ("non_blocking", ", non_blocking=True")):
        for peer in target.peers:
            yield agreeing(
                f"torch.copy.to_{peer.replace(':', '')}.{label}", f'x.to("{peer}"{option})', "the original", "x"
            )
        yield agreeing(f"torch.copy.from_host.{label}", f"x.cpu().clone().to(device{option})", "the original", "x")
    writes = "y = torch.zeros(3, device=device); y[0] = 1; y[1] = 3; y"
    yield agreeing("torch.copy.element_writes", writes, "what was written", "torch.tensor([1.0, 3.0, 0.0])")
