"""Users' files as text, and replacing a file without ever leaving half of one."""

import json
import os
from pathlib import Path

from ..errors import InputError

FilePath = str | os.PathLike[str]


def read_text(path: FilePath, most_mib: int) -> str:
    """UTF-8, or the UTF-16 that PowerShell's `>` writes. Text copied from a web page has no-break spaces."""
    try:
        with open(path, "rb") as file:
            raw = file.read((most_mib << 20) + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if len(raw) > most_mib << 20:
        raise InputError(f"{path}: larger than the limit of {most_mib} MiB")
    return raw.decode(json.detect_encoding(raw), errors="replace").replace("\xa0", " ")


def write_atomically(path: FilePath, content: bytes) -> None:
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
