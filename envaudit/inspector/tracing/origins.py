"""Remembers which pass made each value, and which last changed each object, in bounded memory."""

from __future__ import annotations

from typing import Any, Generic, Iterable, Iterator, NamedTuple, Sequence, TypeVar
from weakref import ref

from .looks import Look

_MOST = 20_000  # entries in each generation of a table
_MOST_ANCESTORS = 3
_PLAIN_NUMBERS, _PLAIN, _BYTES_OF_A_NUMBER = ("int", "float", "bool"), b" plain", 8
K = TypeVar("K")
V = TypeVar("V")


class Recent(Generic[K, V]):
    """A dict that forgets what has long gone unused."""

    def __init__(self) -> None:
        self._new: dict[K, V] = {}
        self._old: dict[K, V] = {}

    def get(self, key: K) -> V | None:
        found = self._new.get(key)
        if found is None and key in self._old:
            found = self._new[key] = self._old[key]
        return found

    def put(self, key: K, value: V) -> None:
        if len(self._new) >= _MOST:
            self._old, self._new = self._new, {}
        self._new[key] = value


class History:
    """Of an object that cannot be read, or of a file: the latest pass that may have changed it."""

    def __init__(self, latest: int, label: bytes = b"", alive: Any = None) -> None:
        self.latest = latest
        self.label = label  # a digest of the inputs that it was made from
        self.alive = alive  # a weak reference, if the object takes one


class Known(NamedTuple):
    """An object among an operation's inputs."""

    history: History
    kind: type
    is_read: bool  # a list or a dict, whose history only explains what is seen in it


class Written(NamedTuple):
    """A file that this run has written."""

    history: History
    by: bytes  # a site and the count of its pass, which tell the file apart as its name cannot


class Origins:
    def __init__(self) -> None:
        self.values: Recent[bytes, int] = Recent()  # by token, and by `_key_of`
        self.names: dict[str, int] = {}  # the pass that last set a variable of that name
        self.objects: Recent[tuple[int, type], History] = Recent()
        self.files: Recent[str, Written] = Recent()
        self.generators: dict[str, int] = {}  # the pass that last drew from each global one
        self.weights = 0  # the pass that last ran or trained a model

    def note_value(self, look: Look, number: int) -> None:
        self.values.put(look.token, number)
        if look.form in _PLAIN_NUMBERS:
            self.values.put(_key_of(look), number)
        for token in look.members:
            self.values.put(token, number)
            if len(token) == _BYTES_OF_A_NUMBER:  # it may be taken out as one of Python's
                self.values.put(token + _PLAIN, number)

    def makers(self, look: Look) -> list[int]:
        """Return the passes that gave a value or, if none did, its members."""
        whole = self.values.get(_key_of(look))
        if whole:
            return [whole]
        return list(filter(None, map(self.values.get, look.members)))

    def setters(self, names: Iterable[str]) -> Iterator[int]:
        return filter(None, map(self.names.get, names))

    def objects_in(self, value: Any, look: Look) -> list[Known]:
        """Return the objects in a value. One that is met for the first time has no latest pass."""
        found = []
        for key in keys_of_objects(value, look):
            history = self.history(key)
            if history is None:
                history = History(0)
                self.objects.put(key, history)
            found.append(Known(history, key[1], is_read=key not in look.objects))
        return found

    def history(self, key: tuple[int, type]) -> History | None:
        found = self.objects.get(key)
        has_gone = found is not None and found.alive is not None and found.alive() is None
        return None if has_gone else found  # its id may have been given to another


def _key_of(look: Look) -> bytes:
    """The 3 that a script spells out does not come from an array's 3 that it met earlier."""
    return look.token + _PLAIN if look.form in _PLAIN_NUMBERS else look.token


def keys_of_objects(value: Any, look: Look) -> Sequence[tuple[int, type]]:
    if type(value) in (list, dict, set) and not look.is_opaque:
        return [*look.objects, (id(value), type(value))]
    return look.objects


class _Sighting(NamedTuple):
    alive: Any  # a weak reference to the value
    look: Look
    epoch: tuple[int, int]
    parent: Any  # a weak reference to the value that it was taken from, or None


class Seen:
    """The looks at arrays and frames, so that each is read once until it may have changed."""

    def __init__(self) -> None:
        self.is_trusted = True  # until code runs untraced, and so may change anything
        self._sightings: dict[int, _Sighting] = {}
        self._epoch = 0

    def get(self, value: Any) -> Look | None:
        found = self._sightings.get(id(value))
        is_current = found is not None and found.epoch == self._now(value) and self.is_trusted
        return found.look if found and is_current and not found.look.is_opaque else None

    def put(self, value: Any, look: Look, parent: Any = None) -> None:
        key = id(value)
        earlier = self._sightings.get(key)
        alive = earlier.alive if earlier else ref(value, lambda _: self._sightings.pop(key, None))
        self._sightings[key] = _Sighting(
            alive, look, self._now(value), earlier.parent if earlier else parent
        )

    def ancestors(self, value: Any) -> list[tuple[Any, Look]]:
        """Return a weak reference to each value that it is a part of, and the last look at that."""
        found: list[tuple[Any, Look]] = []
        sighting = self._sightings.get(id(value))
        while sighting and sighting.parent and len(found) < _MOST_ANCESTORS:
            sighting = self._sightings.get(id(sighting.parent()))
            if sighting and not sighting.look.is_opaque:
                found.append((sighting.alive, sighting.look))
        return found

    def forget(self) -> None:
        """Something has changed in place, and with it any view of the same memory."""
        self._epoch += 1

    def release(self) -> None:
        """Drop every weak reference."""
        self._sightings.clear()

    def _now(self, value: Any) -> tuple[int, int]:
        """torch counts the changes to a tensor, and so tells of those that a library makes."""
        if type(value).__name__ != "Tensor":
            return self._epoch, 0
        is_counted = not getattr(value, "is_inference", bool)()
        return self._epoch, getattr(value, "_version", 0) if is_counted else 0
