"""Turns whatever a call returned into named, flat parts. Duck typing keeps this free of the audited libraries."""

from __future__ import annotations

from array import array
from typing import Any, Iterator, Mapping, NamedTuple, Sequence

_PLAIN_DTYPES = {bool: "bool", int: "int", float: "float64"}
_WIDE_IMAGE_MODES = {"I": "i", "F": "f", "I;16": "H"}


class Part(NamedTuple):
    type: str
    dtype: str
    shape: Sequence[int]
    content: list[float] | str


def split(value: Any, private: bool = False) -> dict[str, Part]:
    return {name: to_part(leaf) for name, leaf in leaves(value, private)}


def leaves(value: Any, private: bool = False, name: str = "") -> Iterator[tuple[str, Any]]:
    """With `private` they are numbered, because keys and column names may be the user's data."""
    children = _children(value, is_row=not name and not private and type(value) is tuple)
    if children is None:
        yield name, value
        return
    prefix = f"{name}." if name else ""
    for index, (key, child) in enumerate(children):
        yield from leaves(child, private, f"{prefix}{index if private else key}")
    if private and isinstance(value, Mapping):
        yield f"{prefix}keys", [str(key) for key in value]


def _children(value: Any, is_row: bool) -> list[tuple[object, Any]] | None:
    if isinstance(value, Mapping) and value:
        return list(value.items())
    # A row's own tuple always splits, so that a finding can name the one call that differs.
    if isinstance(value, (list, tuple)) and ((is_row and value) or not (_is_plain(value) or _is_numbers(value))):
        return list(enumerate(value))
    if hasattr(value, "iloc") and value.ndim == 2:
        columns = [(label, value.iloc[:, position]) for position, label in enumerate(value.columns)]
        return [*columns, ("axes", [[str(label) for label in axis] for axis in value.axes])]
    return None


def _is_numbers(items: Sequence[Any]) -> bool:
    return len({type(item) for item in items}) == 1 and type(items[0]) in _PLAIN_DTYPES


def _is_plain(value: Any) -> bool:
    """Whether its repr is exact and short of surprises: no floats, which round, and no arrays, which abbreviate."""
    if isinstance(value, (list, tuple)):
        return all(map(_is_plain, value))
    return value is None or type(value) in (str, bytes, int, bool)


def to_part(value: Any) -> Part:
    kind = type(value).__name__
    if type(value) in _PLAIN_DTYPES:
        return Part(kind, _PLAIN_DTYPES[type(value)], (), [value])
    if isinstance(value, (list, tuple)) and _is_numbers(value):
        return Part("list", _PLAIN_DTYPES[type(value[0])], (len(value),), list(value))
    if hasattr(value, "getbands"):
        return _image(value)
    if hasattr(value, "toarray"):
        return _array(value.toarray(), "sparse")
    if hasattr(value, "shape") and hasattr(value, "tolist") and hasattr(value, "dtype"):
        return _array(value, _array_type(value))
    if isinstance(value, (set, frozenset)):
        return Part(kind, "", (), ascii(sorted(map(ascii, value))))
    # The default repr holds an address, which differs on every run.
    return Part(kind, "", (), kind if " at 0x" in ascii(value) else ascii(value))


def _array_type(value: Any) -> str:
    if hasattr(value, "requires_grad"):
        return "tensor"
    if hasattr(value, "strides") and not hasattr(value, "isin"):
        return "array" if value.shape else "scalar"
    return "series"


def _array(value: Any, kind: str) -> Part:
    dtype = str(value.dtype).replace("torch.", "")
    shape = tuple(value.shape)
    items = value.tolist() if kind == "series" else value.reshape(-1).tolist()
    if dtype.startswith("complex"):
        items = [number for item in items for number in (item.real, item.imag)]
    may_hold_objects = kind == "series" or (kind != "tensor" and value.dtype.kind not in "biufc")
    if may_hold_objects and not all(type(item) in _PLAIN_DTYPES for item in items):
        return Part(kind, dtype, shape, ascii([str(item) for item in items]))
    return Part(kind, dtype, shape, items)


def _image(image: Any) -> Part:
    data = (image.convert("L") if image.mode == "1" else image).tobytes()
    pixels = array(_WIDE_IMAGE_MODES.get(image.mode, "B"), data).tolist()
    bands = len(image.getbands())
    dtype = "float32" if image.mode == "F" else f"mode {image.mode}"
    return Part("image", dtype, (image.height, image.width, *([bands] if bands > 1 else [])), list(pixels))
