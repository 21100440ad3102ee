"""One package of a list, and what to make of a package that is listed more than once."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from ...common.names import channel_name, normalise
from ..record import Package

NAME, VERSION = r"[A-Za-z0-9_][\w.-]*", r"\d[\w.+!*]*"
_PYPI_NAMES = {"pytorch": "torch", "py-opencv": "opencv-python", "matplotlib-base": "matplotlib"}


class Entry(NamedTuple):
    name: str
    package: Package
    is_conditional: bool = False  # it holds for some Pythons or platforms only
    is_unreadable: bool = False  # it seems to pin a version, and cannot be parsed


def conda_entry(name: str, version: str, build: str, channel: str) -> Entry:
    """Return the entry for a row of conda's, which may stand for a package that pip installed."""
    name = _PYPI_NAMES.get(normalise(name), normalise(name))
    if build == "dev_0":
        return Entry(name, Package(version, "editable"))
    if build in ("pypi_0", "<pip>"):
        return Entry(name, Package(version, "pip"))
    return Entry(name, Package(version, "conda", build, channel_name(channel)))


def merged(entries: Iterable[Entry]) -> tuple[dict[str, Package], tuple[str, ...]]:
    """Return one package for each name, and a remark on each whose version cannot be told."""
    by_name: dict[str, list[Entry]] = {}
    for entry in entries:
        by_name.setdefault(entry.name, []).append(entry)
    packages, remarks = {}, []
    for name, listed in sorted(by_name.items()):
        deciding = _deciding(listed)
        versions = tuple(dict.fromkeys(entry.package.version for entry in deciding))
        if any(entry.is_unreadable for entry in listed):
            packages[name] = Package("")
            remarks.append(f"the entry for {name} cannot be read, so its version is unknown")
        elif len(versions) == 1:
            packages[name] = deciding[0].package
        elif all(entry.is_conditional for entry in deciding):
            packages[name] = replace(deciding[0].package, version="", alternatives=versions)
        else:
            packages[name] = Package("")
            claims = " and as ".join(versions[:4])
            remarks.append(f"{name} is listed as {claims}, so its version is unknown")
    return packages, tuple(remarks)


def _deciding(listed: list[Entry]) -> list[Entry]:
    """Return the entries of one package that say which version is in use, the best first."""
    listed = [entry for entry in listed if entry.package.version] or listed
    # pip installs after conda.
    listed = [entry for entry in listed if entry.package.installer != "conda"] or listed
    # conda may have an empty package of the same name.
    return sorted(listed, key=lambda entry: "py" not in entry.package.build)
