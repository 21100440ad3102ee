"""Reads which versions an installer's lock file asks for, on one platform."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec

from ..errors import InputError
from ..fingerprint import Fingerprint
from ..fingerprint.text import FilePath, read_text, unfenced
from .lock_files import poetry_pins, pylock_pins, uv_pins
from .pin import Pin, Pins, Platform, exactly
from .requirements import OtherKindOfList, read_requirements, requirement_pins

__all__ = ["OtherKindOfList", "Pin", "PinFile", "Pins", "exactly"]

_LARGEST_MIB = 64
_TOML_PACKAGE = re.compile(r"^\s*(?:\[\[ ?packages? ?\]\]|lock-version ?=)", re.MULTILINE)


class PinFile:
    """A uv.lock, pylock.toml, poetry.lock or requirements file, under any name."""

    def __init__(self, path: FilePath) -> None:
        self.name = str(path)
        text = read_text(path, _LARGEST_MIB)
        if "\n<<<<<<< " in f"\n{text}":
            raise InputError(f"{path}: has merge conflicts; resolve them first")
        self._read: Callable[[Platform], Pins]
        if _TOML_PACKAGE.search(text):
            document = self._toml(text)
            self._read = partial(_reader_of(document), document)
        else:
            self._read = partial(requirement_pins, read_requirements(path))

    def pins_for(self, machine: Fingerprint) -> Pins:
        """Return what the file says of each package, for that machine's system and Python."""
        try:
            return self._read(Platform(machine))
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            message = f"{self.name}: not a lock as its tool writes it ({error!r})"
            raise InputError(f"{message}; have that tool write it again") from error

    def _toml(self, text: str) -> dict[str, Any]:
        try:
            return dict(msgspec.toml.decode(unfenced(text)))
        except msgspec.DecodeError as error:
            message = f"{self.name}: damaged or cut short ({error})"
            raise InputError(f"{message}; have its tool write it again") from error


def _reader_of(document: dict[str, Any]) -> Callable[[dict[str, Any], Platform], Pins]:
    if "lock-version" in document or "packages" in document:
        return pylock_pins
    return poetry_pins if "metadata" in document else uv_pins
