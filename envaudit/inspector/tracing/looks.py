"""Reads a value without changing it.

Only values of known kinds are read. Any other object is opaque, and is known by what made it.
"""

from __future__ import annotations

import math
import re
import struct
import sys
from collections import UserDict
from hashlib import blake2b
from itertools import islice
from typing import Any, Iterable, Iterator, Sequence

from ...values import adapters
from ...values.adapters.arrays import foreign_array, times_part
from ...values.adapters.table import adapter_for
from ...values.dtypes import is_16_bit_float, is_float
from ...values.leaves import Reader
from ...values.parts import Group, Labelled, Objects, Part, Unread, Words
from ...values.private import NotReduced, Reduced, Reduction, reduced
from .paths import A_PLACE, without_places

SCALARS = frozenset([int, float, bool, str, type(None)])
CONTAINERS = frozenset([list, tuple, dict, set, frozenset])
TIMING = re.compile(r"(.*_)?(time|runtime|duration|elapsed|seconds|per_second)_?", re.IGNORECASE)
FEW_MEMBERS = 32  # Python's own operations on a longer container do not read it
_MOST_MEMBERS = 50_000  # in one value, apart from those of arrays and of lists of scalars
_WORK_OF_A_PART, _WORK_OF_A_MEMBER = 16_384, 64  # as many elements take as long to read
_TEXT_DTYPES = ("object", "str", "string", "large_string", "utf8")
_SETTINGS = ("Namespace", "SimpleNamespace")
_OPAQUE = Words("object", ["an object"])


class Look:
    """What was seen of one value."""

    parts: Sequence[Reduction] = ()
    members: Sequence[bytes] = ()  # the tokens by which its members may be known
    objects: Sequence[tuple[int, type]] = ()  # the id and type of each opaque object in it
    floats: Sequence[float] = ()  # with the same distances as those in it
    work = 0
    has_a_place = has_a_set = has_timings = has_16_bits = is_opaque = False

    def __init__(self, token: bytes, rest: bytes, form: str) -> None:
        self.token = token  # the same for the same values, in any form
        self.rest = rest  # the same for values that differ only in their floats
        self.form = form


def look_at(value: Any, is_thorough: bool = True) -> Look:
    """Return what a value holds. Unless it `is_thorough`, a long container counts as opaque."""
    if type(value) in SCALARS:
        return _scalar(value)
    if _is_a_short_row(value):
        return _short_row(value)
    reader = _Reader(_MOST_MEMBERS if is_thorough else FEW_MEMBERS, is_thorough)
    if reader.is_opaque(value):
        look = Look(b"object", b"object", "object")
        look.objects, look.is_opaque = [(id(value), type(value))], True
        return look
    look = _of_parts(reduced(value, reader))
    if not issubclass(type(value), (dict, tuple)):  # each release has other classes for its records
        look.form += f" {type(value).__name__}"
    look.members = [*look.members, *reader.tokens]
    look.objects, look.has_a_place = reader.objects, reader.has_a_place
    look.work += _WORK_OF_A_MEMBER * reader.members_met
    look.has_a_set, look.has_timings = reader.has_a_set, reader.has_timings
    return look


def parts_of(value: Any, look: Look) -> Sequence[Reduction]:
    """Return a value's parts. A look at a few scalars has none, as they are seldom needed."""
    is_made_of_scalars = type(value) in SCALARS or _is_a_short_row(value)
    return reduced(value, safe_reader()) if is_made_of_scalars else look.parts


def safe_reader() -> Reader:
    """Return a function that says what one value holds, as `look_at` reads it."""
    return _Reader(_MOST_MEMBERS, is_thorough=True)


def _scalar(value: Any) -> Look:
    kind = type(value)
    if kind is str:
        text = without_places(value)
        token = b"text " + blake2b(text.encode(errors="replace"), digest_size=12).digest()
        look = Look(token, token, "str")
        look.work, look.has_a_place = len(value), text != value
        return look
    token = _token_of_number(value)
    if kind is float and math.isfinite(value):
        look = Look(token, b"float", "float")
        look.floats = (value,)
        return look
    return Look(token, token, kind.__name__)


def _is_a_short_row(value: Any) -> bool:
    is_short = type(value) in (list, tuple) and len(value) <= FEW_MEMBERS
    return is_short and SCALARS.issuperset(map(type, value))


def _short_row(row: Sequence[Any]) -> Look:
    members = list(map(_scalar, row))
    tokens = [member.token for member in members]
    shape = b"(%d,)" % len(row)
    # For numbers these are the token and the rest of an array that holds the same.
    token = blake2b(shape + b"".join(tokens) + b"0", digest_size=12).digest()
    floats = [number for member in members for number in member.floats]
    if len(floats) == len(row):
        rest = shape + b"0"
    else:
        rest = b"".join(member.rest for member in members) if floats else token
    look = Look(token, rest, " ".join([type(row).__name__, *sorted({x.form for x in members})]))
    look.members, look.floats = tokens, floats
    look.has_a_place = any(member.has_a_place for member in members)
    return look


def _token_of_number(number: Any) -> bytes:
    if number is None:
        return b"none"
    if type(number) is not float and abs(number) > 2**53:
        return blake2b(hex(number).encode(), digest_size=12).digest()
    return struct.pack("d", number) if number == number else b"nan"


def _of_parts(parts: list[Reduction]) -> Look:
    tokens, rest, forms = [], [], []
    floats: list[float] = []
    work, has_16_bits = 0, False
    for part in parts:
        if isinstance(part, NotReduced):
            part = Reduced(part.name, "object", "", (), digest=b"unread")
        shape, totals = str(tuple(part.shape)).encode(), part.totals
        tokens.append(_token_of_part(part, shape))
        if totals and is_float(part.dtype):
            floats += totals.sums.image()
            rest.append(shape + b"%d" % totals.places)
            has_16_bits = has_16_bits or is_16_bit_float(part.dtype)
        else:
            rest.append(tokens[-1])
        is_text = not totals and part.dtype in _TEXT_DTYPES
        forms.append("text" if is_text else f"{part.type} {part.dtype}")
        work += _WORK_OF_A_PART + (totals.count if totals else _WORK_OF_A_MEMBER * sum(part.shape))
    token = tokens[0] if len(tokens) == 1 else blake2b(b"".join(tokens), digest_size=12).digest()
    look = Look(token, b"".join(rest), ",".join(forms))
    look.parts, look.floats, look.work, look.has_16_bits = parts, floats, work, has_16_bits
    look.members = tokens if len(tokens) > 1 else ()
    return look


def _token_of_part(part: Reduced, shape: bytes) -> bytes:
    totals = part.totals
    if totals and totals.count == 1 and not part.shape and not totals.places:
        return _token_of_number(totals.low)  # as for Python's own number
    content = totals.exact_bytes() if totals else part.digest
    return blake2b(shape + content, digest_size=12).digest()


class _Reader:
    """Says what a value or one of its members holds, and notes what it meets on the way."""

    def __init__(self, most_members: int, is_thorough: bool) -> None:
        self.members_left, self.is_thorough = most_members, is_thorough
        self.members_met = 0
        self.objects: list[tuple[int, type]] = []
        self.tokens: list[bytes] = []
        self.has_a_place = self.has_a_set = self.has_timings = False

    def __call__(self, value: Any) -> Part:
        kind = type(value)
        if kind is str and len(self.tokens) < FEW_MEMBERS:
            self.tokens.append(_scalar(value).token)
        if _names_a_place(value):
            self.has_a_place = True
            return Words("path", [_without_places(value)])
        if self.is_opaque(value):
            if len(self.objects) < FEW_MEMBERS:
                self.objects.append((id(value), kind))
            return _OPAQUE
        if issubclass(kind, (dict, UserDict)) or kind.__name__ in _SETTINGS:
            return self._mapping(value)
        if issubclass(kind, (list, tuple)) and not kind.__module__.startswith("_envaudit"):
            return self._sequence(value)
        if issubclass(kind, (set, frozenset)):
            self.members_met += _length(value)
            self.has_a_set = self.has_a_set or not set(map(type, value)) <= {int, float, bool}
        return self._within_limits(_read(value))

    def is_opaque(self, value: Any) -> bool:
        kind = type(value)
        if kind in CONTAINERS or issubclass(kind, (dict, list, tuple, set)):
            is_a_part = str(kind.__module__).startswith("_envaudit")
            return not (self.is_thorough or is_a_part) and _length(value) > self.members_left
        return not _is_safe_to_read(value)

    def _mapping(self, value: Any) -> Part:
        if issubclass(type(value), dict):
            items = list(dict.items(value))
        else:
            items = list(vars(value).get("data", vars(value)).items())
        kept = [(key, member) for key, member in items if not _is_a_timing(key, member)]
        self.has_timings = self.has_timings or len(kept) < len(items)
        if not kept:
            return Words("dict", ["{}"])
        return self._within_limits(Labelled(Group("dict", kept), [key for key, _ in kept]))

    def _sequence(self, value: Any) -> Part:
        if type(value) not in CONTAINERS:  # whose own methods may do anything
            base: Any = list if issubclass(type(value), list) else tuple
            value = base(base.__iter__(value))
        if len(value) <= FEW_MEMBERS:
            scalars = [member for member in value if type(member) in SCALARS]
            self.tokens += [_scalar(member).token for member in scalars]
        rows = [member for member in value[:FEW_MEMBERS] if type(member) in CONTAINERS]
        self.members_met += len(value) * (1 + max(map(len, rows), default=0))
        may_be_long = rows and not self.is_thorough
        if may_be_long or any(map(_holds_a_place, value[:FEW_MEMBERS])):
            return self._within_limits(Group("list", enumerate(value)))
        part = adapters.read(value)
        if isinstance(part, Words) and type(value) is tuple:  # a tuple is a list in another form
            part = adapters.read(list(value))._replace(type="tuple")  # type: ignore[call-arg]
        return self._within_limits(part)

    def _within_limits(self, part: Part) -> Part:
        if isinstance(part, Labelled):
            return Labelled(self._within_limits(part.part), part.labels)
        if isinstance(part, Group):
            return part._replace(members=self._counted(part.members))
        if isinstance(part, Objects):
            return part._replace(batches=map(_batch_without_places, part.batches))
        return part

    def _counted(self, members: Iterable[tuple[object, Any]]) -> Iterator[tuple[object, Any]]:
        for member in members:
            self.members_left -= 1
            self.members_met += 64  # each is read by itself, and not in a run of its kind
            if self.members_left < 0 and self.is_thorough:
                yield "", Unread("rest", f"it has more than {_MOST_MEMBERS:,} members")
                return
            yield member


def _read(value: Any) -> Part:
    if _is_a_jax_array(type(value)):
        return foreign_array(value)
    part = adapters.read(value)
    is_numpys = type(value).__module__ == "numpy"
    if is_numpys and isinstance(part, Objects) and value.dtype.kind in "mM":
        return times_part(sys.modules["numpy"].asarray(value), part.type)
    return part


def _is_safe_to_read(value: Any) -> bool:
    kind: Any = type(value)
    if kind.__name__ in _SETTINGS or issubclass(kind, UserDict) or _is_a_jax_array(kind):
        return True
    base = adapter_for(kind)[0]
    if base.__name__ in ("object", "Mapping", "Module", "type") or callable(value):
        return False
    if base.__name__ == "Image":  # Pillow decodes late, and the script may yet ask for a draft
        return not vars(value).get("tile", vars(value).get("_tile"))
    if base.__name__ == "Tensor":  # a subclass may be fake, or lie on other machines
        return kind.__name__ in ("Tensor", "Parameter") or "tv_tensors" in kind.__module__
    return True


def _is_a_jax_array(kind: type) -> bool:
    return kind.__name__ in ("ArrayImpl", "DeviceArray")


def _length(container: Any) -> int:
    base = next(each for each in CONTAINERS if issubclass(type(container), each))
    length: int = base.__len__(container)  # type: ignore[attr-defined]
    return length


def _names_a_place(value: Any) -> bool:
    kind = type(value)
    if kind is str:
        return bool(without_places(value) != value)
    return str(kind.__module__).startswith("pathlib") or kind.__name__ == "device"


def _holds_a_place(member: Any) -> bool:
    if type(member) in (list, tuple):
        return any(map(_names_a_place, islice(member, FEW_MEMBERS)))
    return _names_a_place(member)


def _without_places(value: Any) -> Any:
    if type(value) is str:
        return without_places(value)
    return A_PLACE if _names_a_place(value) else value


def _batch_without_places(batch: list[Any]) -> list[Any]:
    return list(map(_without_places, batch)) if batch and _names_a_place(batch[0]) else batch


def _is_a_timing(key: Any, member: Any) -> bool:
    """Return whether a dict's member is how long something took, as under `fit_time`."""
    if type(key) is not str or "_" not in key or not TIMING.fullmatch(key):
        return False
    is_an_array = type(member).__name__ == "ndarray"
    return isinstance(member, float) or (is_an_array and member.dtype.kind == "f")
