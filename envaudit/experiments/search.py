"""Finds the smallest set of packages that turns a test from good to bad."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from .laboratory import Inconclusive, Laboratory
from .mixes import Mix, swapped, swaps_between

_SUSPECTS_TRIED_ALONE = 3


class NoCure(Inconclusive):
    """No swap of packages passes the test, so the cause is something else."""


class Flip(NamedTuple):
    """A package at fault, and two mixes that differ in it and in what must move with it."""

    name: str
    good: Mix
    bad: Mix


class Search:
    """Over the packages that two mixes differ in. `suspects` come first, the likeliest in front."""

    def __init__(self, lab: Laboratory, good: Mix, bad: Mix, suspects: Sequence[str]) -> None:
        self.lab, self.good, self.bad = lab, good, bad
        swaps = swaps_between(bad, good)
        self.suspects = [name for name in dict.fromkeys(suspects) if name in swaps]
        self.names = [*self.suspects, *(name for name in swaps if name not in self.suspects)]
        self.without_wheels: set[str] = set()

    def smallest_fix(self) -> list[str]:
        """Return the fewest packages whose good versions make the test pass. Raise if none do."""
        for guess in self._guesses():
            if self._cures(guess):
                return self._narrowed(guess)
        outcome = self.lab.outcome(self.reverted(self.names))
        if outcome == "good":
            return self._narrowed(self.names)
        if outcome == "bad":
            raise NoCure("the good side is not good here: with its packages the test still fails")
        for name in self.names:
            if self._cures([name]):
                return self._narrowed([name])
        raise NoCure("no mix of the good side's packages that imports here passes the test")

    def flips(self, fix: list[str]) -> Iterator[Flip]:
        for name in fix:
            others = [other for other in fix if other != name]
            yield Flip(name, self.reverted(fix), self.reverted(others))

    def accomplices(self, fix: list[str]) -> Iterator[Flip]:
        """Yield the packages without whose bad version those of the fix are harmless."""
        kept_back = swaps_between(self.bad, self.reverted(fix))
        others = [name for name in self.names if name not in kept_back]
        if not others:
            return
        everything = self.reverted(self.names)

        def is_bad_with(some: list[str]) -> bool:
            end = swaps_between(everything, self.bad)
            names = [name for name in (*kept_back, *some) if name in end]
            return self.lab.outcome(self.lab.resolver.moved(everything, names, end)) != "good"

        if not is_bad_with([]):
            for name in self._minimal(others, is_bad_with):
                if self._cures([name]):
                    yield Flip(name, self.reverted([name]), self.bad)

    def reverted(self, names: Sequence[str]) -> Mix:
        """Return the bad mix with the good versions of these, and of what must move with them."""
        while True:
            end = dict(swaps_between(self.bad, self.good))
            for name in self.without_wheels:  # which must not spoil every set that holds them
                del end[name]
            wanted = [name for name in names if name in end]
            if 0 < len(wanted) < len(end):
                mix = self.lab.resolver.moved(self.bad, wanted, end)
            else:  # one of the two sides, which need not be what the resolver would choose
                mix = swapped(self.bad, {name: end[name] for name in wanted})
            lacking = end.keys() & self.lab.hybrids.without_wheels(mix)
            if not lacking:
                return mix
            self.without_wheels |= lacking

    def _guesses(self) -> Iterator[list[str]]:
        for name in (self.suspects or self.names)[:_SUSPECTS_TRIED_ALONE]:
            yield [name]
        if len(self.suspects) > 1:
            yield self.suspects

    def _cures(self, names: list[str]) -> bool:
        return self.lab.outcome(self.reverted(names), names) == "good"

    def _narrowed(self, cure: list[str]) -> list[str]:
        """Return the packages at fault, which may be some that a cure only moves along."""
        fix = self._minimal(cure, self._cures)
        moved = swaps_between(self.bad, self.reverted(fix))
        along = [name for name in self.names if name in moved and name not in fix]
        if not along or not self._cures(along):
            return fix
        if len(swaps_between(self.bad, self.reverted(along))) < len(moved):
            return self._narrowed(along)
        # They only move together. The one that needs the other has the finer steps.
        for name in along:
            needs = self.lab.resolver.requires(name, self.bad[name]) if name in self.bad else set()
            if len(fix) == 1 and fix[0] in needs and self.reverted([name]) == self.reverted(fix):
                return [name]
        return fix

    def _minimal(
        self, names: list[str], suffices: Callable[[list[str]], bool], kept: Sequence[str] = ()
    ) -> list[str]:
        """Return a part of `names` that suffices along with `kept`, with none to spare."""
        if len(names) <= 1:
            return names
        self.lab.expected = len(names).bit_length() + 1
        first, second = names[: len(names) // 2], names[len(names) // 2 :]
        for half in (first, second):
            if suffices([*kept, *half]):
                return self._minimal(half, suffices, kept)
        needed = self._minimal(first, suffices, [*kept, *second])
        return needed + self._minimal(second, suffices, [*kept, *needed])
