"""A mix is the version of each package that a trial has. A package that it lacks is absent."""

from collections.abc import Mapping

from ..fingerprint import Fingerprint, Package

Mix = Mapping[str, str]
Swaps = Mapping[str, str | None]  # a version for each package, or None to do without it


def mix_of(side: Fingerprint) -> Mix:
    """Return the packages that a wheel from an index could stand in for."""
    return {name: each.version for name, each in side.packages.items() if is_swappable(each)}


def is_swappable(package: Package) -> bool:
    if not package.version or "*" in package.version:
        return False
    # The names of conda's native libraries mean other things to pip.
    is_native = package.installer == "conda" and not package.location and "py" not in package.build
    return not (is_native or package.from_source or package.installer == "editable")


def swapped(mix: Mix, swaps: Swaps) -> Mix:
    return {name: version for name, version in {**mix, **swaps}.items() if version}


def swaps_between(start: Mix, end: Mix) -> Swaps:
    """Return what turns one mix into another, by name."""
    names = sorted({*start, *end})
    return {name: end.get(name) for name in names if start.get(name) != end.get(name)}
