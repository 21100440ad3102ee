"""A line of a requirements file, or of `pip freeze`."""

import re
from pathlib import PureWindowsPath
from urllib.parse import unquote

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import parse_wheel_filename

from ...common.names import normalise
from ..record import Package
from .entries import NAME, VERSION, Entry

_EDITABLE = re.compile(rf"# Editable .*\(({NAME})==({VERSION})\)|-e .*#egg=({NAME})")
# What pip allows after a requirement: a comment, its options, or a continued line.
_AFTER_THE_REQUIREMENT = re.compile(r" (?:#|--?[A-Za-z])|\\$")
_LOOKS_PINNED = re.compile(rf"({NAME}) ?(?:\[[^\]]*\] ?)?==")
_BUILT_BY_CONDA = re.compile(r"/conda|/croot/|build_artifacts|/abs_|/work/?$")


def requirement(line: str, installer: str = "") -> Entry | None:
    """Return the package that a line requires, or None if it is no requirement.

    The installer is unknown unless it is given, because `pip freeze` lists conda's packages too.
    """
    if editable := _EDITABLE.match(line):
        return Entry(normalise(editable[1] or editable[3]), Package(editable[2] or "", "editable"))
    text = _AFTER_THE_REQUIREMENT.split(line, maxsplit=1)[0].strip()
    parsed = _parsed(text)
    if parsed is None or ".whl" in text:
        return _wheel(text, installer, is_conditional=bool(parsed and parsed.marker))
    if parsed.url and parsed.url.startswith("file:") and _BUILT_BY_CONDA.search(parsed.url):
        installer = "conda"
    pins = [each.version for each in parsed.specifier if each.operator in ("==", "===")]
    if len(pins) > 1 or "=" in "".join(pins) or not (pins or parsed.name[0].isalpha()):
        return None  # as in conda's numpy==1.26=py311_0, or a line that is only a number
    package = Package("".join(pins), installer)
    return Entry(normalise(parsed.name), package, is_conditional=bool(parsed.marker))


def unreadable_pin(line: str) -> Entry | None:
    """Return an entry marked unreadable, if a line that nothing could read seems to be a pin."""
    pinned = _LOOKS_PINNED.match(line)
    return Entry(normalise(pinned[1]), Package(""), is_unreadable=True) if pinned else None


def _parsed(text: str) -> Requirement | None:
    # Only === takes a version from before the standard, such as pytz's 2013d.
    as_arbitrary = re.sub(r"(?<!=)==(?= ?\d\w*(?: |$))", "===", text, count=1)
    for spelling in dict.fromkeys((text, as_arbitrary)):
        try:
            return Requirement(spelling)
        except InvalidRequirement:
            continue
    return None


def _wheel(address: str, installer: str, is_conditional: bool) -> Entry | None:
    stem, suffix, _ = unquote(address).partition(".whl")
    if not suffix or address.startswith(("#", "-")):
        return None
    file = PureWindowsPath(stem + suffix).name  # which splits at either slash
    try:
        name, version, *_ = parse_wheel_filename(file)
    except ValueError:
        return None
    return Entry(name, Package(str(version), installer), is_conditional)
