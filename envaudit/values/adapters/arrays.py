"""Arrays and tensors, dense and sparse."""

from __future__ import annotations

import mmap
import sys
from functools import reduce
from importlib import import_module
from operator import mul
from typing import Any, Iterator, Sequence

from ..chunks import LENGTH, Chunk, NumpyChunk, TorchChunk
from ..parts import Group, Labelled, Numbers, Objects, Part, Unread
from .table import BATCH, read, reads

_LARGEST_MADE_DENSE = 1 << 20


@reads("numpy.ndarray", "numpy.generic", "numpy.str_", "numpy.bytes_")
def numpy_array(value: Any) -> Part:
    array = sys.modules["numpy"].asarray(value)
    return array_part(array, "array" if array.shape else "scalar")


@reads("numpy.MaskedArray")
def masked_array(value: Any) -> Part:
    numpy = sys.modules["numpy"]
    return Labelled(read(value.filled()), numpy.ma.getmaskarray(value))


def foreign_array(value: Any) -> Part:
    """Read an array of JAX or any other library that offers its memory by a standard protocol."""
    numpy = import_module("numpy")
    if hasattr(value, "__array__") or hasattr(value, "__array_interface__"):
        return read(numpy.asarray(value))
    return read(numpy.from_dlpack(value))


@reads("torch.Tensor")
def tensor(value: Any) -> Part:
    torch = sys.modules["torch"]
    value = value.detach()
    if getattr(value, "is_nested", False):
        return Group("tensor", enumerate(value.unbind()))
    if value.is_quantized:
        value = value.dequantize()
    elif value.layout != torch.strided:
        if not value.is_mkldnn and value.numel() > _LARGEST_MADE_DENSE:
            entries = (value if value.is_sparse else value.to_sparse()).coalesce()
            return _sparse(value.shape, entries.indices(), entries.values())
        value = value.to_dense()
    if value.device.type == "meta":
        return Unread("tensor", "it has a shape and no values")
    dtype = str(value.dtype).replace("torch.", "")
    return Numbers("tensor", dtype, tuple(value.shape), lambda: map(TorchChunk, _runs(value)))


@reads("torch.Module")
def torch_module(value: Any) -> Part:
    return read(dict([*value.named_parameters(), *value.named_buffers()]))


@reads("scipy.spmatrix", "scipy._spbase")
def sparse_matrix(value: Any) -> Part:
    if _size(value.shape) <= _LARGEST_MADE_DENSE:
        return array_part(value.toarray(), "sparse")
    rows = value.tocsr()
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return _sparse(value.shape, [_positions(rows.indptr), _positions(rows.indices)], rows.data)


def array_part(array: Any, kind: str) -> Part:
    """Return the part for a numpy array, under the name of the kind of value that it stands for."""
    dtype = array.dtype.name if array.dtype.kind in "fc" else str(array.dtype)
    if array.dtype.names:
        fields = [(name, array[name]) for name in array.dtype.names]
        return Labelled(Group(kind, fields), list(array.dtype.names))
    # JAX's bfloat16 is of no kind that numpy knows.
    if array.dtype.kind in "biufc" or "float" in dtype:
        return Numbers(kind, dtype, array.shape, lambda: _numpy_chunks(array))
    if array.dtype.kind in "mM" and array.size > BATCH:
        return times_part(array, kind)
    return Objects(kind, dtype, array.shape, (run.tolist() for run in _runs(array, BATCH)))


def times_part(array: Any, kind: str) -> Part:
    """Return dates or durations in nanoseconds, so that their unit is a matter of form."""

    def chunks() -> Iterator[Chunk]:
        for run in _runs(array):
            yield NumpyChunk(run.astype(f"{array.dtype.kind}8[ns]", copy=False).view("int64"))

    return Numbers(kind, str(array.dtype), array.shape, chunks)


def _sparse(shape: Sequence[int], positions: Any, entries: Any) -> Part:
    return Labelled(Group("sparse", [("entries", entries)]), [list(shape), positions])


def _positions(indices: Any) -> Part:
    """SciPy picks the width of its indices by itself, so that is no difference."""
    return Numbers("array", "int64", indices.shape, lambda: _numpy_chunks(indices))


def _numpy_chunks(array: Any) -> Iterator[Chunk]:
    file = _shared_map_under(array)
    for run in _runs(array):
        yield NumpyChunk(run)
        if file is not None:
            file.madvise(mmap.MADV_DONTNEED)  # or the whole file would come to count as our memory


def _shared_map_under(array: Any) -> Any:
    """Return the mapped file that an array shows, if its pages can be dropped and read again."""
    while array is not None:
        is_mapped = isinstance(array, sys.modules["numpy"].memmap) and array._mmap is not None
        if is_mapped and array.mode != "c" and hasattr(mmap, "MADV_DONTNEED"):
            return array._mmap
        array = getattr(array, "base", None)
    return None


def _runs(array: Any, length: int = LENGTH) -> Iterator[Any]:
    """Yield an array's elements in row order, in flat arrays of at most that length."""
    size = _size(array.shape)
    if size <= length:
        if size:
            yield array.reshape(-1)
        return
    rows_at_a_time = length // (size // len(array))
    if not rows_at_a_time:
        for index in range(len(array)):
            yield from _runs(array[index], length)
        return
    for start in range(0, len(array), rows_at_a_time):
        yield array[start : start + rows_at_a_time].reshape(-1)


def _size(shape: Sequence[int]) -> int:
    return reduce(mul, shape, 1)
