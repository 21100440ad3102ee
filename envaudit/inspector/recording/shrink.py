"""Blind summaries of values of any size. Large ones are first projected down by their own library, in one pass."""

from __future__ import annotations

import math
import os
import sys
from array import array
from contextlib import nullcontext
from functools import lru_cache
from hashlib import shake_128
from itertools import islice
from typing import Any

from ..parts import Part, leaves, to_part
from ..summary import blind, is_float

MOST_PARTS = 24
_SMALL, _ROWS, _COLUMNS = 1024, 4, 61  # prime, so that the columns do not line up with a tensor's own
_BLOCK = 16384
_LONGEST_READ = 1 << 22  # of an array on the host, which may be a memory map of a whole data set
_WEIGHT_RMS = 73.9  # of uniform signed bytes


def summaries(value: Any, with_extent: bool = False) -> dict[str, Any]:
    return {name: summary(leaf, with_extent) for name, leaf in islice(leaves(value, private=True), MOST_PARTS)}


def summary(leaf: Any, with_extent: bool = False) -> list[Any]:
    if isinstance(leaf, (list, tuple)):
        leaf = [_portable(item) for item in leaf[:_SMALL]]
    if hasattr(leaf, "iloc"):
        leaf = leaf.iloc[:_SMALL]
    if not _is_array(leaf):
        is_known = (
            hasattr(leaf, "getbands") or hasattr(leaf, "dtype") or isinstance(leaf, (int, float, str, bytes, list))
        )
        return blind(to_part(_portable(leaf) if is_known else type(leaf).__name__))
    flat = _flat(leaf)
    part = Part(
        "tensor" if _is_tensor(leaf) else "array",
        str(leaf.dtype).replace("torch.", ""),
        tuple(leaf.shape),
        projected(flat),
    )
    if len(flat) <= _SMALL:
        return blind(part)
    return blind(part, extent=[flat.min().item(), flat.max().item()] if with_extent else [])


def joined_summary(numbers: list[float], dtype: str) -> list[Any]:
    """Of several tensors' projections, end to end."""
    return blind(Part("tensor", dtype, (len(numbers),), numbers), extent=[])


def projected(flat: Any) -> list[float]:
    """Numbers that keep distances: the values themselves when few, else 244 random sums and the last few values."""
    if len(flat) <= _SMALL:
        return list(flat.tolist())
    rows = len(flat) // _COLUMNS
    holds_floats = is_float(str(flat.dtype))
    matrix = flat[: rows * _COLUMNS].reshape(rows, _COLUMNS)
    sums = _tensor_sums(matrix, holds_floats) if _is_tensor(flat) else _array_sums(matrix)
    scale = 1 / (_WEIGHT_RMS * math.sqrt(_ROWS)) if holds_floats else 1  # sums of integers stay exact
    return [total * scale for total in sums.reshape(-1).tolist()] + list(flat[rows * _COLUMNS :].tolist())


def _tensor_sums(matrix: Any, holds_floats: bool) -> Any:
    torch = sys.modules["torch"]
    if matrix.device.type == "mps":
        matrix = matrix.cpu()
    # On a GPU, a float32 product may be rounded to TF32.
    dtype = torch.float32 if holds_floats and not matrix.is_cuda and matrix.dtype != torch.float64 else torch.float64
    weights = _tensor_weights(1 << len(matrix).bit_length())[: len(matrix)]
    # In blocks, so that neither rounding nor memory grows with the tensor.
    blocks = zip(weights.split(_BLOCK), matrix.split(_BLOCK))
    with torch.autocast("cpu", enabled=False) if hasattr(torch, "autocast") else nullcontext():
        return sum((some.to(rows.device, dtype).t() @ rows.to(dtype)).double() for some, rows in blocks)


def _array_sums(matrix: Any) -> Any:
    weights = sys.modules["numpy"].frombuffer(_weights(len(matrix)), "int8").reshape(-1, _ROWS)
    return weights.T.astype("float64") @ matrix.astype("float64")


def _weights(rows: int) -> bytes:
    return shake_128(b"rows").digest(rows * _ROWS)


@lru_cache(maxsize=None)
def _tensor_weights(rows: int) -> Any:
    torch = sys.modules["torch"]
    weights = array("b", _weights(rows))
    made = torch.frombuffer(weights, dtype=torch.int8) if hasattr(torch, "frombuffer") else torch.tensor(weights)
    return made.reshape(rows, _ROWS)


def _flat(leaf: Any) -> Any:
    if not _is_tensor(leaf):
        return sys.modules["numpy"].asarray(leaf).reshape(-1)[:_LONGEST_READ]
    return leaf.detach().reshape(-1)


def _is_tensor(leaf: Any) -> bool:
    return hasattr(leaf, "requires_grad")


def _is_array(leaf: Any) -> bool:
    if _is_tensor(leaf):
        return not leaf.is_complex()
    return (
        hasattr(leaf, "strides") and not hasattr(leaf, "iloc") and hasattr(leaf, "dtype") and leaf.dtype.kind in "biuf"
    )


def _portable(item: Any) -> Any:
    """A batch may carry its files' paths, and those differ between machines."""
    return os.path.basename(item) if isinstance(item, str) and os.path.isabs(item) else item
