"""Tells which kind of list some lines are, and reads the tables and conda's own forms."""

import re
from collections.abc import Iterator

from ...common.names import normalise
from ..record import Package
from .documents import json_entries, toml_entries
from .entries import NAME, VERSION, Entry, conda_entry
from .requirements import requirement, unreadable_pin

_LONGEST_ROW = 2000  # no real one comes near, and on far longer lines some patterns take minutes
_CONDA_SPEC = re.compile(rf"(?:(\S+)::)?({NAME})(?: *==? *| +)({VERSION})(?:[= ]([\w.*+]+))?$")
_TABLE_ROW = re.compile(rf"({NAME}) +\(?({VERSION})\)?(?: +(\S+))?(?: +(\S+))?(?: .*)?$")
_TABLE_HEAD = re.compile(r"(?:# *)?(?:Package|Name) +Version\b", re.IGNORECASE)
_CONDA_FILE = re.compile(
    r"(\w+://\S+)/([^/\s]+)-([^-/\s]+)-([^-/\s]+)\.(?:tar\.bz2|conda)(?:#\S*)?$"
)
_PIXI_ROW = re.compile(
    rf"({NAME}) ({VERSION})(?: (\S+))??(?: [\d.]+ [KMG]?i?B)? (conda|pypi)(?: |$)"
)
# A row that no sentence is likely to look like: a dotted version, then at most a build and a
# channel, or a folder.
_PLAIN_ROW = re.compile(rf"{NAME} \d+\.[\w.+!]+(?: \S*[\d_]\S*(?: \S+)?| \S*[/\\].*)?$")


def listed_packages(lines: list[str]) -> list[Entry]:
    """Return the entries of whichever kind of list the lines are."""
    stripped = [line.strip() for line in lines if line]
    if entries := toml_entries(stripped) or json_entries(stripped):
        return entries
    if any(line.lower().startswith("dependencies:") for line in stripped):
        return list(filter(None, _environment_file(lines)))
    if _is_table(stripped):
        return list(filter(None, map(table_row, stripped)))
    for line in stripped:
        if entry := requirement(line) or _conda_line(line) or unreadable_pin(line):
            entries.append(entry)
    if any(entry.package.version for entry in entries):
        return entries
    # A row or two that grep has picked out of a table.
    return list(filter(None, map(table_row, filter(_is_plain_row, stripped))))


def _is_plain_row(line: str) -> bool:
    return len(line) <= _LONGEST_ROW and bool(_PLAIN_ROW.match(line))


def _is_table(lines: list[str]) -> bool:
    """Tell a table by its heading or, where that was cut off, by having more rows than pins."""
    rows = sum(bool(_TABLE_ROW.match(line)) for line in lines)
    pins = sum("=" in line for line in lines)
    return any(map(_TABLE_HEAD.match, lines)) or rows > max(2, pins)


def table_row(line: str) -> Entry | None:
    """Return the entry in a row of pip's, conda's or pixi's table, if the line is one."""
    if row := _PIXI_ROW.match(line):
        name, version, build, kind = row.groups("")
        return conda_entry(name, version, "pypi_0" if kind == "pypi" else build, "")
    row = _TABLE_ROW.match(line)
    if row is None:
        return None
    name, version, third, channel = row.groups("")
    if not third or re.search(r"[/\\]", third):  # pip's third column is an editable's folder
        return Entry(normalise(name), Package(version, "editable" if third else ""))
    return conda_entry(name, version, third, channel)


def _conda_line(line: str) -> Entry | None:
    if file := _CONDA_FILE.match(line[:_LONGEST_ROW]):
        return conda_entry(file[2], file[3], file[4], file[1])
    return _conda_spec(line) if "=" in line else None


def _conda_spec(line: str) -> Entry | None:
    spec = _CONDA_SPEC.match(line)
    if spec is None:
        return None
    channel, name, version, build = spec.groups("")
    is_prefix = not build and "==" not in line and "*" not in version and version.count(".") < 2
    if is_prefix:
        version += ".*"  # to conda, =1.26 means any 1.26
    return conda_entry(name, version, "" if "*" in build else build, channel)


def _environment_file(lines: list[str]) -> Iterator[Entry | None]:
    """Read an environment.yml by its lines, since a pasted one is seldom whole enough for YAML."""
    is_in_dependencies = False
    indent_of_pip = None  # while in the list under `- pip:`
    for line in lines:
        indent, content = len(line) - len(line.lstrip()), line.partition(" #")[0].strip()
        if key := re.match(r"(\w+):(?: +\[(.*)\]$|$| )", content):
            is_in_dependencies = key[1].lower() == "dependencies"
            if is_in_dependencies and key[2]:
                yield from (_conda_spec(item.strip(" '\"")) for item in key[2].split(","))
        elif is_in_dependencies and content.startswith("-"):
            item = content[1:].strip(" '\"")
            if item.lower() == "pip:":
                indent_of_pip = indent
            elif indent_of_pip is not None and indent > indent_of_pip:
                yield requirement(item, "pip") or unreadable_pin(item)
            elif entry := _conda_spec(item) or _unpinned_conda_spec(item):
                indent_of_pip = None
                yield entry


def _unpinned_conda_spec(item: str) -> Entry | None:
    entry = requirement(item)
    return conda_entry(entry.name, "", "", "") if entry else None
