"""Reading and writing fingerprints and locks."""

import json
import platform
import re
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ..errors import InputError
from .observation import Observation
from .record import FORMAT, Fingerprint, Lock
from .text import FilePath, read_text, write_atomically

LARGEST_MIB = 64
_START = re.compile(r'\{\s*"')
# How many levels of these fields get a line for each entry, so that a change is easy to review.
_OPENED_LEVELS = {"packages": 1, "libraries": 1, "files": 1, "results": 2, "platforms": 1}


class _Head(Struct):
    envaudit: int = 0
    pinned_by: str = ""


def load(path: FilePath) -> Fingerprint:
    """Read a fingerprint, or a report or package list that another tool wrote.

    Of a lock for several platforms, this gives the fingerprint for this machine's.
    """
    return parse(read_text(path, LARGEST_MIB), path)


def parse(text: str, path: FilePath) -> Fingerprint:
    """Return what `load` would for that text. `path` names it in errors."""
    found = parse_any(text, path)
    return found.for_platform(this_platform()) if isinstance(found, Lock) else found


def parse_any(text: str, path: FilePath) -> Fingerprint | Lock:
    try:
        if is_fingerprint(text):
            return _decode(text)
        from .pasted import read_pasted

        return read_pasted(text)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error
    except RecursionError as error:
        raise InputError(f"{path}: nested too deeply; is it the right file?") from error


def is_fingerprint(text: str) -> bool:
    """Return whether envaudit wrote the text, even if it is damaged."""
    return bool(re.search(r'"envaudit"\s*:\s*\d', text))


def this_platform() -> str:
    return f"{platform.system()} {platform.machine()}"


def from_record(record: dict[str, Any]) -> Fingerprint:
    """Return the fingerprint whose fields an inspector has sent."""
    return _placed(msgspec.convert({"envaudit": FORMAT, **record}, Fingerprint))


def save(fingerprint: Fingerprint | Lock, path: FilePath) -> None:
    """Write a fingerprint or a lock, replacing the file only once the new one is whole."""
    write_atomically(path, encode(fingerprint))


def encode(fingerprint: Fingerprint | Lock) -> bytes:
    """Return JSON in ASCII, which no console's code page can damage."""
    text = _fields(fingerprint).decode() + "\n"
    if not text.isascii():
        text = re.sub(r"[^\x00-\x7f]", lambda match: json.dumps(match[0])[1:-1], text)
    return text.encode()


def _decode(text: str) -> Fingerprint | Lock:
    # Whatever surrounds the JSON is a title or a Markdown fence.
    start = _START.search(text)
    document = text[start.start() if start else 0 : text.rfind("}") + 1]
    try:
        head = msgspec.json.decode(document, type=_Head)
        if head.envaudit > FORMAT:
            raise ValueError(
                f"written in format {head.envaudit} by a newer envaudit; upgrade to read it"
            )
        if head.envaudit == 1:
            return _from_format_1(msgspec.json.decode(document))
        if head.pinned_by:
            lock = msgspec.json.decode(document, type=Lock)
            platforms = {name: _placed(each) for name, each in lock.platforms.items()}
            return replace(lock, platforms=platforms)
        return _placed(msgspec.json.decode(document, type=Fingerprint))
    except msgspec.ValidationError as error:
        raise ValueError(f"not a valid fingerprint: {error}") from error
    except msgspec.DecodeError as error:
        if "\n<<<<<<< " in text:
            raise ValueError("has merge conflicts; take either side, then lock again") from error
        raise ValueError(f"damaged or cut short: {error}; copy it or take it again") from error


def _from_format_1(document: dict[str, Any]) -> Fingerprint:
    from .format1 import migrated

    try:
        fields = migrated(document)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise ValueError(f"not a valid fingerprint of format 1: {error!r}") from error
    return from_record(fields)


def _placed(fingerprint: Fingerprint) -> Fingerprint:
    """Give each result the id and the device that it is listed under."""
    results = {}
    for device, listed in fingerprint.results.items():
        results[device] = {id: replace(listed[id], where=id, device=device) for id in listed}
    return replace(fingerprint, results=results)


def _fields(record: Fingerprint | Lock) -> bytes:
    lines = []
    for name in record.__struct_fields__:
        if value := getattr(record, name):
            lines.append(b'"%s":%s' % (name.encode(), _lines(value, _OPENED_LEVELS.get(name, 0))))
    return b"{\n" + b",\n".join(lines) + b"\n}"


def _lines(value: Any, levels: int) -> bytes:
    if isinstance(value, Fingerprint):
        return _fields(value)
    if isinstance(value, Observation):
        value = replace(value, where="", device="cpu")  # the defaults, which are not written
    if not levels:
        return msgspec.json.encode(value)
    lines = []
    for key in sorted(value):
        lines.append(msgspec.json.encode(key) + b":" + _lines(value[key], levels - 1))
    return b"{\n" + b",\n".join(lines) + b"\n}"
