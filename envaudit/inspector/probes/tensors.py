"""Fixed tensors in any dtype, on any device and in any memory layout."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import torch

from .inputs import noise

POOL = 8191  # prime, so that no row of a large tensor repeats another


class Tensors:
    """`exact` gives the same numbers in float64 on the CPU, which is the reference for any dtype and device."""

    def __init__(
        self,
        dtype: str = "float32",
        device: str = "cpu",
        exact: bool = False,
        layout: str = "",
        gradient: str = "",
    ) -> None:
        self.narrow = "16" in dtype
        self.dtype = torch.float64 if exact else getattr(torch, dtype)
        self.device = "cpu" if exact else device
        self.layout = layout
        self.gradient = gradient
        self.leaves: list[Any] = []

    def __call__(self, *shape: int, seed: int = 0, low: float = -1.0, high: float = 1.0) -> Any:
        return self._input(uniform(shape, seed, low, high, self.narrow))

    def of(self, values: Any) -> Any:
        return self._input(rounded(torch.tensor(values, dtype=torch.float64), self.narrow))

    def fixed(self, *shape: int, seed: int = 0, low: float = -1.0, high: float = 1.0) -> Any:
        """Like a call, for what takes no gradient: targets, masks and running statistics."""
        return self.cast(uniform(shape, seed, low, high, self.narrow))

    def integers(self, below: int, *shape: int, seed: int = 0) -> Any:
        return uniform(shape, seed, 0, below, False).long().to(self.device)

    def cast(self, tensor: Any) -> Any:
        # In this order, because MPS has no float64.
        return tensor.to(self.dtype, copy=True).to(self.device)

    def with_gradient(self, result: Any) -> Any:
        """Adds the gradient of a plain or a weighted sum. Passing `backward` a gradient would import sympy."""
        output = result[0] if isinstance(result, (tuple, list)) else result
        if not output.requires_grad:
            return result
        weighted = (
            output * self.fixed(*output.shape, seed=99, low=0.25)
            if self.gradient == "weighted"
            else output
        )
        gradients = torch.autograd.grad(weighted.sum(), self.leaves, allow_unused=True)
        return {
            "output": result,
            "gradient": torch.cat([each.reshape(-1) for each in gradients if each is not None]),
        }

    def _input(self, values: Any) -> Any:
        tensor = self.cast(values)
        if self.layout and tensor.dim():
            tensor = relaid(tensor, self.layout)
        if self.gradient:
            self.leaves.append(tensor.requires_grad_())
        return tensor


def relaid(tensor: Any, layout: str) -> Any:
    if layout == "transposed":
        return tensor.transpose(0, -1).contiguous().transpose(0, -1)
    if layout == "sliced":
        return torch.stack([tensor, -tensor], dim=-1)[..., 0]
    if layout == "channels-last":
        return tensor.contiguous(memory_format=torch.channels_last) if tensor.dim() == 4 else tensor
    expanded = tensor[:1].expand_as(tensor)
    return expanded if layout == "expanded" else expanded.contiguous()


def rounded(tensor: Any, narrow: bool) -> Any:
    """What bfloat16 holds, float16 holds too at ordinary sizes, so the two can share inputs and a reference."""
    return (tensor.float().bfloat16() if narrow else tensor.float()).double()


@lru_cache(maxsize=None)
def uniform(shape: tuple[int, ...], seed: int, low: float, high: float, narrow: bool) -> Any:
    count = torch.Size(shape).numel()
    start = (seed * 1009 + count * 37) % POOL
    values = pool() if start + count <= POOL else pool().repeat((start + count) // POOL + 1)
    return rounded(low + (high - low) * values[start : start + count], narrow).reshape(shape)


@lru_cache(maxsize=None)
def pool() -> Any:
    return (torch.tensor(noise(POOL), dtype=torch.float64) + 1) / 2
