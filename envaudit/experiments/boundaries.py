"""Finds the release at which a package turns a test from good to bad."""

from collections.abc import Collection

from ..errors import InstallError
from ..findings import Culprit
from ..versions import numbers
from .laboratory import Laboratory
from .mixes import swaps_between
from .releases import Releases
from .search import Flip, Search

_CONFIRMATIONS = 2


def trials_needed(flip: Flip, releases: Releases) -> int:
    """Return how many trials a boundary takes at most, if none is skipped."""
    try:
        between = releases.between(flip.name, flip.good.get(flip.name), flip.bad.get(flip.name))
    except InstallError:
        return 0  # its search will say why there can be none
    return len(between).bit_length() + _CONFIRMATIONS


def culprits_of(
    flip: Flip, lab: Laboratory, releases: Releases, cleared: Collection[str] = ()
) -> list[Culprit]:
    """Return the package with its boundary or, if it only brings in the fault, those that have it.

    Raise Inconclusive if the test is flaky there.
    """
    (name, good, bad), untested = _bisected(flip, lab, releases)
    lab.expected = _CONFIRMATIONS
    # The bad release may have brought others with it. See whether it is bad with the least of them.
    is_an_upgrade = numbers(bad.get(name, "")) > numbers(good.get(name, ""))
    alone = lab.resolver.with_swaps({**bad, **good}, {name: bad.get(name)}, lowest=is_an_upgrade)
    outcome = "skip" if alone == bad or name in cleared else lab.outcome(alone, [name])
    if outcome == "good":
        search, found = Search(lab, alone, bad, ()), []
        for other in search.flips(search.smallest_fix()):
            found += culprits_of(other, lab, releases, [*cleared, name])
        return found
    if outcome == "bad":
        bad = alone
    else:
        lab.confirm(bad, [name])
    lab.confirm(good, [name])
    return [culprit(Flip(name, good, bad), untested)]


def culprit(flip: Flip, untested: tuple[str, ...] = ()) -> Culprit:
    name, good, bad = flip
    along = []
    for other in swaps_between(good, bad):
        if other != name and other in good and other in bad:
            along.append(f"{other} {good[other]} → {bad[other]}")
    pin = f"{name}=={good[name]}" if name in good else f"uninstall {name}"
    return Culprit(name, good.get(name), bad.get(name), untested, pin, tuple(along))


def _bisected(flip: Flip, lab: Laboratory, releases: Releases) -> tuple[Flip, tuple[str, ...]]:
    """Return the two nearest mixes, and the releases between them that could not be tested."""
    name, good, bad = flip
    between = releases.between(name, good.get(name), bad.get(name))
    skipped = set()
    while untried := [release for release in between if release not in skipped]:
        lab.expected = len(untried).bit_length() + _CONFIRMATIONS
        release = untried[len(untried) // 2]
        mix = lab.resolver.with_swaps(bad, {name: release})
        outcome = lab.outcome(mix, [name])
        if outcome == "good":
            good, between = mix, between[between.index(release) + 1 :]
        elif outcome == "bad":
            bad, between = mix, between[: between.index(release)]
        else:
            skipped.add(release)
    return Flip(name, good, bad), tuple(between)
