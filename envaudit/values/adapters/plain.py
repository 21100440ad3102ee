"""Python's own values and containers."""

from __future__ import annotations

from itertools import islice
from typing import Any, Iterable, Iterator

from ..chunks import LENGTH, Chunk, chunk_of_buffer
from ..dtypes import PYTHON_DTYPES
from ..parts import Group, Labelled, Numbers, Part, Unread, Words
from .table import BATCH, read, reads

EXACT_TYPES = frozenset([str, bytes, int, bool, type(None)])  # their repr neither rounds nor hides


@reads("builtins.bool", "builtins.int", "builtins.float")
def number(value: Any) -> Part:
    kind = next(kind for kind in PYTHON_DTYPES if isinstance(value, kind))
    return Numbers(type(value).__name__, PYTHON_DTYPES[kind], (), lambda: [Chunk([kind(value)])])


@reads("builtins.complex")
def complex_number(value: complex) -> Part:
    return Numbers("complex", "complex128", (), lambda: [Chunk([value.real, value.imag])])


@reads("builtins.str", "builtins.bytes", "builtins.bytearray")
def text(value: Any) -> Part:
    base: Any = next(kind for kind in (str, bytes, bytearray) if isinstance(value, kind))
    starts = range(0, len(value) or 1, LENGTH)
    pieces = (ascii(base.__getitem__(value, slice(start, start + LENGTH))) for start in starts)
    return Words(type(value).__name__, pieces)


@reads(
    "builtins.NoneType",
    "builtins.ellipsis",
    "builtins.range",
    "datetime.date",
    "datetime.time",
    "datetime.timedelta",
    "decimal.Decimal",
    "fractions.Fraction",
    "pathlib.PurePath",
    "uuid.UUID",
    "numpy.dtype",
    "pandas.ExtensionDtype",
    "pandas.Interval",
    "pandas.NAType",
    "pandas.Period",
    "torch.device",
    "torch.dtype",
)
def exactly_printed(value: Any) -> Part:
    return Words(type(value).__name__, [str(value)])


@reads("enum.Enum")
def enum_member(value: Any) -> Part:
    return Group(type(value).__name__, [("name", value.name), ("value", value.value)])


@reads("builtins.slice")
def slice_bounds(value: slice) -> Part:
    return Group("slice", enumerate((value.start, value.stop, value.step)))


@reads("builtins.list", "builtins.tuple", "collections.deque")
def sequence(value: Any) -> Part:
    kinds = set(map(type, value))
    if len(kinds) == 1 and kinds <= PYTHON_DTYPES.keys():
        dtype = PYTHON_DTYPES[kinds.pop()]
        return Numbers("list", dtype, (len(value),), lambda: map(Chunk, batches(value, LENGTH)))
    if kinds <= EXACT_TYPES or _is_exact(value):
        pieces = batches(value, BATCH) if value else iter([[]])
        bracketed = tuple if isinstance(value, tuple) else list
        return Words(type(value).__name__, (ascii(bracketed(piece)) for piece in pieces))
    return Group(type(value).__name__, enumerate(value))


@reads("builtins.dict", "builtins.frozendict", "builtins.mappingproxy", "collections.Mapping")
def mapping(value: Any) -> Part:
    if not value:
        return Words(type(value).__name__, ["{}"])
    return Labelled(Group(type(value).__name__, value.items()), list(value))


@reads("builtins.set", "builtins.frozenset")
def unordered(value: Any) -> Part:
    """A set's own order changes from run to run, so it is sorted by its members' text."""
    texts = [_exact_text(member) for member in value]
    if None in texts:
        return Unread(type(value).__name__, "its members cannot be put in order")
    return Words(type(value).__name__, [ascii(sorted(map(str, texts)))])


@reads("array.array", "builtins.memoryview")
def typed_buffer(value: Any) -> Part:
    view = memoryview(value)
    code, bits = view.format, 8 * view.itemsize
    if code in "fd":
        dtype = f"float{bits}"
    elif code.islower():
        dtype = f"int{bits}"
    else:
        dtype = f"uint{bits}"

    def chunks() -> Iterator[Chunk]:
        raw, step = view.cast("B"), LENGTH * view.itemsize
        for start in range(0, len(raw), step):
            yield chunk_of_buffer(bytes(raw[start : start + step]), code)

    return Numbers("array", dtype, tuple(view.shape or ()), chunks)


def batches(items: Iterable[Any], length: int) -> Iterator[list[Any]]:
    """Yield the items in lists of that length, the last perhaps shorter."""
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, length)), [])


def _is_exact(value: Any) -> bool:
    """Return whether a value holds nothing but EXACT_TYPES, in lists and tuples."""
    if type(value) in (list, tuple):
        return all(map(_is_exact, value))
    return type(value) in EXACT_TYPES


def _exact_text(member: Any) -> str | None:
    if _is_exact(member) or isinstance(member, float):
        return ascii(member)
    part = read(member)
    if isinstance(part, Words):
        return "".join(part.pieces)
    if isinstance(part, Numbers):
        return ascii([chunk.tolist() for chunk in part.chunks()])
    return None
