"""Lists of packages from pip, uv, conda and pixi: requirements, tables, JSON, environment.yml and lock files."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PureWindowsPath
from urllib.parse import unquote

import msgspec
from packaging.utils import parse_wheel_filename

from ...inspector.facts.conda import channel_name
from ...inspector.facts.distributions import normalise
from ..record import Package

Entry = tuple[str, Package]

_NAME, _VERSION = r"[A-Za-z0-9_][\w.-]*", r"\d[\w.+!*]*"
_PINNED = re.compile(rf"({_NAME}) *(?:\[[\w, -]*\])? *===? *({_VERSION}) *(?:[;\\]|--hash|$)")
_CONDA_SPEC = re.compile(rf"(?:(\S+)::)?({_NAME})(?: *==? *| +)({_VERSION})(?:[= ]([\w.*+]+))?$")
_TABLE_ROW = re.compile(rf"({_NAME}) +\(?({_VERSION})\)?(?: +(\S+))?(?: +(\S+))?(?: .*)?$")
_TABLE_HEAD = re.compile(r"(?:# *)?(?:Package|Name) +Version\b", re.IGNORECASE)
_CONDA_FILE = re.compile(r"(\w+://\S+)/([^/\s]+)-([^-/\s]+)-([^-/\s]+)\.(?:tar\.bz2|conda)(?:#\S*)?$")
_DIRECT = re.compile(rf"({_NAME})(?:\[[\w, -]*\])? @ (\S+)")
_UNPINNED = re.compile(rf"({_NAME}) *(?:\[[\w, -]*\])? *(?:[<>~!]=?[\w.*,<>=!~ ]*)?(?:;.*)?$")
_EDITABLE = re.compile(rf"# Editable .*\(({_NAME})==({_VERSION})\)|-e .*#egg=({_NAME})")
_PIXI_ROW = re.compile(rf"({_NAME}) ({_VERSION})(?: (\S+))??(?: [\d.]+ [KMG]?i?B)? (conda|pypi)(?: |$)")
_TOML_ENTRY = re.compile(
    rf"""^\[\[packages?\]\]\nname ?= ?["']({_NAME})["']\nversion ?= ?["']({_VERSION})["']""", re.MULTILINE
)
_BUILT_BY_CONDA = re.compile(r"/conda|/croot/|build_artifacts|/abs_|/work/?$")
_PYPI_NAMES = {"pytorch": "torch", "py-opencv": "opencv-python", "matplotlib-base": "matplotlib"}


class _JsonRow(msgspec.Struct):
    name: str
    version: str
    build_string: str = ""
    channel: str = ""


def listed_packages(lines: list[str]) -> Iterator[Entry]:
    stripped = [line.strip() for line in lines if line]
    text = "\n".join(stripped)
    if re.search(r"\[\[packages?\]\]", text):
        return ((normalise(name), Package(version, "pip")) for name, version in _TOML_ENTRY.findall(text))
    if objects := list(filter(None, map(_json_entry, re.findall(r"\{[^{}]*\}", text)))):
        return iter(objects)
    if any(line.strip().lower().startswith("dependencies:") for line in lines):
        return _environment_file(lines)
    if _is_table(stripped):
        return filter(None, map(table_row, stripped))
    return filter(None, (requirement(line) or _conda_entry(line) for line in stripped))


def _is_table(lines: list[str]) -> bool:
    """By its heading or, where that was cut off, by having more rows than pins."""
    rows, pins = sum(bool(_TABLE_ROW.match(line)) for line in lines), sum("=" in line for line in lines)
    return any(map(_TABLE_HEAD.match, lines)) or rows > max(2, pins)


def merged(entries: Iterable[Entry]) -> tuple[dict[str, Package], tuple[str, ...]]:
    """pip installs after conda, so its entry wins. Two versions from one tool are ambiguous, and neither is guessed."""
    candidates: dict[str, list[Package]] = {}
    for name, package in entries:
        candidates.setdefault(name, []).append(package)
    packages, remarks = {}, []
    for name, listed in sorted(candidates.items()):
        listed = [package for package in listed if package.version] or listed
        listed = [package for package in listed if package.installer != "conda"] or listed
        listed.sort(key=lambda package: "py" not in package.build)  # conda may have an empty package of the same name
        versions = list(dict.fromkeys(package.version for package in listed))
        packages[name] = listed[0] if len(versions) == 1 else Package("")
        if len(versions) > 1:
            remarks.append(f"{name} is listed as {' and as '.join(versions[:4])}, so its version is unknown")
    return packages, tuple(remarks)


def requirement(line: str, installer: str = "") -> Entry | None:
    """A version in `pip freeze` does not tell who installed it: conda's packages are listed too."""
    if editable := _EDITABLE.match(line):
        return normalise(editable[1] or editable[3]), Package(editable[2] or "", "editable")
    line = line.partition(" #")[0].strip()
    if pinned := _PINNED.match(line):
        return normalise(pinned[1]), Package(pinned[2], installer)
    direct = _DIRECT.match(line)
    address = unquote(direct[2] if direct else line)
    if wheel := _wheel(address, installer):
        return wheel
    if direct:
        is_condas = address.startswith("file:") and _BUILT_BY_CONDA.search(address)
        return normalise(direct[1]), Package("", "conda" if is_condas else installer)
    unpinned = _UNPINNED.match(line)
    return (normalise(unpinned[1]), Package("", installer)) if unpinned and unpinned[1][0].isalpha() else None


def _wheel(address: str, installer: str) -> Entry | None:
    stem, suffix, _ = address.partition(".whl")
    if not suffix:
        return None
    try:
        name, version, *_ = parse_wheel_filename(PureWindowsPath(stem + suffix).name)  # which splits at either slash
    except ValueError:
        return None
    return name, Package(str(version), installer)


def table_row(line: str) -> Entry | None:
    if row := _PIXI_ROW.match(line):
        return _conda_package(row[1], row[2], "pypi_0" if row[4] == "pypi" else row[3] or "", "")
    row = _TABLE_ROW.match(line)
    if row is None:
        return None
    name, version, third, channel = row.groups("")
    if not third or re.search(r"[/\\]", third):  # pip list, whose third column is an editable's folder
        return normalise(name), Package(version, "editable" if third else "")
    return _conda_package(name, version, third, channel)


def _json_entry(text: str) -> Entry | None:
    try:
        row = msgspec.json.decode(text, type=_JsonRow)
    except msgspec.DecodeError:
        return None
    if row.build_string:
        return _conda_package(row.name, row.version, row.build_string, row.channel)
    return normalise(row.name), Package(row.version)


def _conda_entry(line: str) -> Entry | None:
    if file := _CONDA_FILE.match(line):
        return _conda_package(file[2], file[3], file[4], file[1])
    return _conda_spec(line) if "=" in line else None


def _conda_spec(line: str) -> Entry | None:
    spec = _CONDA_SPEC.match(line)
    if spec is None:
        return None
    channel, name, version, build = spec.groups("")
    # To conda, =1.26 means any 1.26.
    is_prefix = not build and "==" not in line and "*" not in version and version.count(".") < 2
    return _conda_package(name, f"{version}.*" if is_prefix else version, "" if "*" in build else build, channel)


def _conda_package(name: str, version: str, build: str, channel: str) -> Entry:
    name = _PYPI_NAMES.get(normalise(name), normalise(name))
    if build in ("pypi_0", "<pip>", "dev_0"):
        return name, Package(version, "editable" if build == "dev_0" else "pip")
    return name, Package(version, "conda", build, channel_name(channel))


def _environment_file(lines: list[str]) -> Iterator[Entry]:
    in_dependencies, pip_indent = False, None
    for line in lines:
        indent, content = len(line) - len(line.lstrip()), line.partition(" #")[0].strip()
        if key := re.match(r"(\w+):(?: +\[(.*)\]$|$| )", content):
            in_dependencies = key[1].lower() == "dependencies"
            inline = key[2].split(",") if in_dependencies and key[2] else []
            yield from filter(None, (_conda_spec(item.strip(" '\"")) for item in inline))
        elif in_dependencies and content.startswith("-"):
            item = content[1:].strip(" '\"")
            if item.lower() == "pip:":
                pip_indent = indent
            elif pip_indent is not None and indent > pip_indent:
                yield from filter(None, [requirement(item, "pip")])
            elif entry := _conda_spec(item) or ((loose := requirement(item)) and _conda_package(loose[0], "", "", "")):
                pip_indent = None
                yield entry
