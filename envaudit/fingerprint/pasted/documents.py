"""Lists in JSON and TOML. A pasted one may be cut short, so each package is parsed apart."""

import json
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import msgspec

from ...common.names import normalise
from ..record import Package
from .entries import Entry, conda_entry

_JSON_OBJECT = re.compile(r'\{ ?"')
_MOST_BROKEN_OBJECTS = 100
_TOML_HEADING = re.compile(r"\[\[ ?packages? ?\]\]")
_TOML_KEY = re.compile(r"[\w-]+ ?=")


def json_entries(lines: list[str]) -> list[Entry]:
    """Return the packages of pip's, uv's, conda's or pixi's JSON, if the lines hold any."""
    text = "".join(lines)  # a terminal may have broken one long line anywhere
    entries: list[Entry] = []
    decoder, position, broken = json.JSONDecoder(), 0, 0
    while start := _JSON_OBJECT.search(text, position):
        try:
            found, position = decoder.raw_decode(text, start.start())
            entries += _json_packages(found)
        except json.JSONDecodeError:
            position, broken = start.end(), broken + 1
            if broken > _MOST_BROKEN_OBJECTS:
                message = f"holds more than {_MOST_BROKEN_OBJECTS} pieces of broken JSON"
                raise ValueError(message) from None
    return entries


def toml_entries(lines: list[str]) -> list[Entry]:
    """Return the packages of a pylock.toml, uv.lock or poetry.lock, if the lines hold any."""
    headings = [number for number, line in enumerate(lines) if _TOML_HEADING.match(line)]
    entries = []
    for start, end in pairwise([*headings, len(lines)]):
        table, is_whole = _toml_table(lines[start:end])
        name, version, source = table.get("name"), table.get("version", ""), table.get("source")
        if not isinstance(name, str):
            if end < len(lines):  # the last one may be cut short
                number = headings.index(start) + 1
                raise ValueError(f"package {number} of its TOML has no name that can be read")
            continue
        installer = "editable" if isinstance(source, dict) and "editable" in source else "pip"
        is_unreadable = not isinstance(version, str) or not (version or is_whole)
        # A lock file lists a package twice only for different Pythons or platforms.
        package = Package(str(version), installer)
        entries.append(
            Entry(normalise(name), package, is_conditional=True, is_unreadable=is_unreadable)
        )
    return entries


def _json_packages(value: Any) -> Iterator[Entry]:
    if isinstance(value, list):
        for item in value:
            yield from _json_packages(item)
    elif isinstance(value, dict):
        name, version, build = value.get("name"), value.get("version"), value.get("build_string")
        if not (isinstance(name, str) and isinstance(version, str)):
            yield from _json_packages(list(value.values()))
        elif build and isinstance(build, str):
            yield conda_entry(name.strip(), version.strip(), build, str(value.get("channel") or ""))
        else:
            yield Entry(normalise(name.strip()), Package(version.strip()))


def _toml_table(lines: list[str]) -> tuple[dict[str, Any], bool]:
    """Return the table that the lines begin, as far as it parses, and whether all of it does."""
    is_whole = True
    while lines:
        try:
            document = msgspec.toml.decode("\n".join(lines))
        except msgspec.DecodeError as error:
            lines, is_whole = lines[: _start_of_the_fault(lines, str(error))], False
        else:
            return next(iter(document.values()))[0], is_whole
    return {}, False


def _start_of_the_fault(lines: list[str], message: str) -> int:
    if place := re.search(r"\(at line (\d+), column \d+\)$", message):
        return min(int(place[1]), len(lines)) - 1
    # The text ends in the middle of a value, which began at the last key.
    return max((number for number, line in enumerate(lines) if _TOML_KEY.match(line)), default=0)
