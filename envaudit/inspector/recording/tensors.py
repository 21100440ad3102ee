"""The tensors inside what a model takes, gives and learns."""

from __future__ import annotations

import dataclasses
import os
import sys
from typing import Any, Iterable, Iterator, Mapping

from ...values.adapters import read
from ...values.chunks import Chunk
from ...values.parts import Numbers


def tensors_in(value: Any) -> list[Any]:
    """Return the tensors in a value and its containers and dataclasses, in order."""
    if isinstance(value, sys.modules["torch"].Tensor):
        return list(value.unbind()) if getattr(value, "is_nested", False) else [value]
    members: Iterable[Any] = ()
    if isinstance(value, Mapping):
        members = value.values()
    elif isinstance(value, (list, tuple)):
        members = value
    elif dataclasses.is_dataclass(value):
        members = [getattr(value, field.name, None) for field in dataclasses.fields(value)]
    return [tensor for member in members for tensor in tensors_in(member)]


def joined(tensors: Iterable[Any], dtype: str = "float32") -> Numbers:
    """Return the floats of several tensors end to end, without copying them."""
    floats = []
    for tensor in tensors:
        is_lazy = type(tensor).__name__.startswith("Uninitialized")  # it has no values yet
        if not is_lazy and (tensor.is_floating_point() or tensor.is_complex()):
            floats.append(tensor.coalesce().values() if tensor.is_sparse else tensor)

    def chunks() -> Iterator[Chunk]:
        for tensor in floats:
            part = read(tensor)
            if not isinstance(part, Numbers):
                raise ValueError("the tensor holds no numbers")
            yield from part.chunks()

    return Numbers("tensor", dtype, (sum(tensor.numel() for tensor in floats),), chunks)


def without_folders(batch: Any) -> Any:
    """Return a batch with each absolute path cut to its name, as folders differ by machine."""
    if isinstance(batch, (str, os.PathLike)):
        return os.path.basename(batch) if os.path.isabs(batch) else batch
    if isinstance(batch, Mapping):
        return {key: without_folders(member) for key, member in batch.items()}
    if isinstance(batch, (list, tuple)):
        return [without_folders(member) for member in batch]
    return batch
