"""Reading and writing fingerprints."""

import json
import os
import re
from pathlib import Path
from typing import Any

import msgspec

from ..errors import InputError
from .record import FORMAT, Fingerprint

LARGEST_FILE = 64 << 20
_START = re.compile(r'\{\s*"')
_OPENED_LEVELS = {"packages": 1, "libraries": 1, "files": 1, "results": 2}


class _Version(msgspec.Struct):
    envaudit: int = 0


def load(path: str | os.PathLike[str]) -> Fingerprint:
    """Read a fingerprint, also when it was saved by PowerShell or pasted with a title or a Markdown fence."""
    try:
        with open(path, "rb") as file:
            raw = file.read(LARGEST_FILE + 1)
        return _decode(raw)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from error


def _decode(raw: bytes) -> Fingerprint:
    if len(raw) > LARGEST_FILE:
        raise ValueError(f"larger than {LARGEST_FILE >> 20} MiB, which no fingerprint is")
    text = raw.decode(json.detect_encoding(raw), errors="replace")
    start = _START.search(text)
    if not start or '"envaudit"' not in text:
        raise ValueError(
            "not a fingerprint; make one with `envaudit snapshot -o FILE`" if text.strip() else "the file is empty"
        )
    document = text[start.start() : text.rfind("}") + 1]
    try:
        version = msgspec.json.decode(document, type=_Version).envaudit
        if version > FORMAT:
            raise ValueError(f"written in format {version} by a newer envaudit; upgrade to read it")
        return msgspec.json.decode(document, type=Fingerprint)
    except msgspec.ValidationError as error:
        raise ValueError(f"not a valid fingerprint: {error}") from error
    except msgspec.DecodeError as error:
        raise ValueError(f"damaged or cut short: {error}") from error


def from_record(record: dict[str, Any]) -> Fingerprint:
    return msgspec.convert({"envaudit": FORMAT, **record}, Fingerprint)


def save(fingerprint: Fingerprint, path: str | os.PathLike[str]) -> None:
    write_atomically(path, encode(fingerprint))


def encode(fingerprint: Fingerprint) -> bytes:
    """JSON with a line for each package and each result, in ASCII so that no console's code page can damage it."""
    fields = ((name, getattr(fingerprint, name)) for name in fingerprint.__struct_fields__)
    lines = [
        b'"%s":%s' % (name.encode(), _lines(value, _OPENED_LEVELS.get(name, 0))) for name, value in fields if value
    ]
    text = (b"{\n" + b",\n".join(lines) + b"\n}\n").decode()
    return re.sub(r"[^\x00-\x7f]", lambda match: json.dumps(match.group())[1:-1], text).encode()


def _lines(value: Any, levels: int) -> bytes:
    if not levels:
        return msgspec.json.encode(value)
    entries = (msgspec.json.encode(key) + b":" + _lines(value[key], levels - 1) for key in sorted(value))
    return b"{\n" + b",\n".join(entries) + b"\n}"


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # /dev/null or a pipe must not be replaced
            Path(path).write_bytes(content)
            return
        target = Path(path).resolve()
        draft = target.with_name(f".envaudit-{os.urandom(6).hex()}")
        try:
            draft.write_bytes(content)
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
