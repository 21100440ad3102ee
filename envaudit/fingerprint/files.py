"""Reading and writing fingerprints."""

import json
import re
from typing import Any

import msgspec

from ..errors import InputError
from .record import FORMAT, Fingerprint
from .text import FilePath, read_text, write_atomically

LARGEST_MIB = 64
_START = re.compile(r'\{\s*"')
_OPENED_LEVELS = {"packages": 1, "libraries": 1, "files": 1, "results": 2}


class _Version(msgspec.Struct):
    envaudit: int = 0


def load(path: FilePath) -> Fingerprint:
    """Read a fingerprint, a lock, or a report or package list that another tool wrote."""
    return parse(read_text(path, LARGEST_MIB), path)


def is_fingerprint(text: str) -> bool:
    """Return whether envaudit wrote the text, even if it is damaged."""
    return bool(re.search(r'"envaudit"\s*:\s*\d', text))


def parse(text: str, path: FilePath) -> Fingerprint:
    try:
        if is_fingerprint(text):
            return _decode(text)
        from .pasted import read_pasted

        return read_pasted(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from error


def _decode(text: str) -> Fingerprint:
    """Whatever surrounds the JSON is a title or a Markdown fence."""
    start = _START.search(text)
    document = text[start.start() if start else 0 : text.rfind("}") + 1]
    try:
        version = msgspec.json.decode(document, type=_Version).envaudit
        if version > FORMAT:
            raise ValueError(f"written in format {version} by a newer envaudit; upgrade to read it")
        return msgspec.json.decode(document, type=Fingerprint)
    except msgspec.ValidationError as error:
        raise ValueError(f"not a valid fingerprint: {error}") from error
    except msgspec.DecodeError as error:
        cause = (
            "has merge conflicts; take either side, then lock again"
            if "\n<<<<<<< " in text
            else f"damaged or cut short: {error}"
        )
        raise ValueError(cause) from error


def from_record(record: dict[str, Any]) -> Fingerprint:
    return msgspec.convert({"envaudit": FORMAT, **record}, Fingerprint)


def save(fingerprint: Fingerprint, path: FilePath) -> None:
    write_atomically(path, encode(fingerprint))


def encode(fingerprint: Fingerprint) -> bytes:
    """JSON with a line for each package and each result, in ASCII so that no console's code page can damage it."""
    fields = ((name, getattr(fingerprint, name)) for name in fingerprint.__struct_fields__)
    lines = [
        b'"%s":%s' % (name.encode(), _lines(value, _OPENED_LEVELS.get(name, 0))) for name, value in fields if value
    ]
    text = (b"{\n" + b",\n".join(lines) + b"\n}\n").decode()
    return (
        text if text.isascii() else re.sub(r"[^\x00-\x7f]", lambda match: json.dumps(match[0])[1:-1], text)
    ).encode()


def _lines(value: Any, levels: int) -> bytes:
    if not levels:
        return msgspec.json.encode(value)
    entries = (msgspec.json.encode(key) + b":" + _lines(value[key], levels - 1) for key in sorted(value))
    return b"{\n" + b",\n".join(entries) + b"\n}"
