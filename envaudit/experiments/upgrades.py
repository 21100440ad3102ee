"""Works out what an upgrade would change, without installing anything."""

from collections.abc import Sequence
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement

from .. import versions
from ..errors import InputError, NoSuchRelease
from ..fingerprint import Fingerprint
from ..fingerprint.files import LARGEST_MIB, is_fingerprint, parse
from ..fingerprint.text import FilePath, read_text
from ..gate.lock import OWN_PACKAGE
from ..pins import OtherKindOfList, PinFile, Pins, exactly
from .mixes import Mix, Swaps, is_swappable, mix_of, swaps_between
from .resolver import Resolver


class Upgrade(NamedTuple):
    old: Mix
    new: Mix
    left_out: tuple[str, ...] = ()  # packages that change too, and that no wheel can stand in for

    @property
    def swaps(self) -> Swaps:
        return swaps_between(self.old, self.new)


def planned(
    resolver: Resolver, requirements: Sequence[str], latest: bool, earlier: FilePath | None
) -> Upgrade:
    """Return the upgrade to those requirements, to the latest releases, or from a file's."""
    if [bool(requirements), latest, earlier is not None].count(True) != 1:
        raise InputError("say what to try: requirements such as 'pandas>=3', --latest, or --from")
    if earlier is not None:
        return _from_a_file(resolver, earlier)
    installed = resolver.hybrids.installed
    if latest:
        # A build such as torch's +cpu comes from an index of its own.
        names = [name for name, version in installed.items() if not versions.label(version)]
        requirements = [name for name in names if name != OWN_PACKAGE]
    for requirement in requirements:
        _require_a_release(requirement)
    try:
        return Upgrade(installed, resolver.upgraded(requirements))
    except NoSuchRelease as error:
        advice = "check the name and version, or name an index with --extra-index-url"
        raise InputError(f"found no wheels that fit; {advice}. uv says: {error}") from error


def _require_a_release(text: str) -> None:
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        message = f"{text} is no requirement such as 'pandas>=3'; what to run goes after --"
        raise InputError(message) from None
    if requirement.name.lower().endswith((".py", ".ipynb")):
        raise InputError(f"what to run goes after --, as in: envaudit try pandas -- {text}")
    if requirement.url:
        raise InputError(f"{requirement.name}: give a folder or page of wheels with --find-links")


def _from_a_file(resolver: Resolver, path: FilePath) -> Upgrade:
    """The environment is the new side. What the file does not speak of stays as it is."""
    base, installed = resolver.hybrids.base, resolver.hybrids.installed
    pins, is_complete = _pins_in(path, base)
    earlier: dict[str, str | None] = {}
    names, left_out = [], []
    for name, pin in pins.items():
        package = base.packages.get(name)
        is_editable = package is not None and package.installer == "editable"
        is_no_dependency = pin.is_the_users or is_editable or name == OWN_PACKAGE
        if is_no_dependency or (package and pin.admits(package.version)):
            continue
        if pin.version and (name in installed or not package):
            earlier[name] = pin.version
            if package or pin.is_required:
                names.append(name)
        elif package:
            left_out.append(name)
    if is_complete:
        newcomers = _optional_newcomers(base, pins)
        earlier |= dict.fromkeys(newcomers)
        names += newcomers
    # Any that the file has as installed must stay so, whatever the resolver would like.
    earlier = {name: installed[name] for name in pins if name in installed} | earlier
    old = resolver.moved(installed, names, earlier) if names else installed
    return Upgrade(old, installed, tuple(left_out))


def _pins_in(path: FilePath, base: Fingerprint) -> tuple[Pins, bool]:
    """Return what a lock or a list has, and whether it names all that its packages need."""
    text = read_text(path, LARGEST_MIB)
    try:
        pins = _listed_in(text, path) if is_fingerprint(text) else PinFile(path).pins_for(base)
    except OtherKindOfList:
        pins = _listed_in(text, path)
    needed = [base.packages[name].requires for name in pins if name in base.packages]
    dependencies = {name for names in needed for name in names if name in base.packages}
    return pins, len(dependencies & pins.keys()) * 2 > len(dependencies)


def _listed_in(text: str, path: FilePath) -> Pins:
    """Return the packages of a fingerprint, or of any list that `diff` reads."""
    pins = Pins()
    for name, package in parse(text, path).packages.items():
        pins.add(name, exactly(package.version), is_required=is_swappable(package))
    return pins


def _optional_newcomers(base: Fingerprint, pins: Pins) -> list[str]:
    """Return the packages that the file lacks, and that change a library by merely being there."""
    optional: set[str] = set()
    for name in pins.keys() & base.packages.keys():
        optional.update(base.packages[name].extras)
    needed = {name for package in base.packages.values() for name in package.requires}
    return sorted((optional & mix_of(base).keys()) - needed - pins.keys())
