"""Finds the smallest set of packages that flips a test, and the release at which each does."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ..findings import Culprit
from ..versions import parsed
from .hybrids import Swaps
from .trials import Outcome

# Hears how many trials are done, about how many are left, and how the last one went.
Progress = Callable[[int, int, str], None]
_SUSPECTS_TRIED_ALONE = 2


class Inconclusive(Exception):
    """The experiment cannot name a package. The message says why."""


class NoCure(Inconclusive):
    """No swap of packages passes the test, so the cause is something else."""


class Candidate(NamedTuple):
    good: str | None  # None where it is not installed
    bad: str | None


class Search:
    """`candidates` come most suspect first."""

    def __init__(
        self,
        candidates: Mapping[str, Candidate],
        trial: Callable[[Swaps], Outcome],
        releases: Callable[[str], list[str]],
        progress: Progress,
    ) -> None:
        self.candidates = candidates
        self.trial = trial
        self.releases = releases
        self.progress = progress
        self.trials = 0
        self._left = 10
        self._outcomes: dict[frozenset[tuple[str, str | None]], Outcome] = {}

    def run(self) -> list[Culprit]:
        """Return the packages at fault, or raise Inconclusive."""
        outcome = self._try({})
        if outcome != "bad":
            self._confirm({}, outcome)
            if outcome == "good":
                raise Inconclusive("the bad side is not bad here")
            raise Inconclusive("the test cannot run in the bad environment")
        to_revert = self._smallest_fix()
        culprits = []
        for name in to_revert:
            others = [other for other in to_revert if other != name]
            culprits.append(self._boundary(name, self._reverted(others)))
        for name in self._accomplices(to_revert):
            if self._try(self._reverted([name])) == "good":
                culprits.append(self._boundary(name, {}))
        return culprits

    def _smallest_fix(self) -> list[str]:
        """Return the fewest packages whose good versions make the test pass."""
        names = list(self.candidates)
        for name in names[:_SUSPECTS_TRIED_ALONE]:
            if self._try(self._reverted([name])) == "good":
                return [name]
        self._left += 2 * len(names).bit_length()
        outcome = self._try(self._reverted(names))
        if outcome == "good":
            return _minimal(names, lambda some: self._try(self._reverted(some)) == "good")
        if outcome == "skip":
            for name in names:
                if self._try(self._reverted([name])) == "good":
                    return [name]
        self._confirm({}, "bad")
        if outcome == "bad":
            raise NoCure("the good side is not good here: with its packages the test still fails")
        raise NoCure("no mix of the good side's packages that imports here passes the test")

    def _accomplices(self, to_revert: list[str]) -> list[str]:
        """Return the packages without whose new version the culprits are harmless."""
        others = [name for name in self.candidates if name not in to_revert]

        def is_bad_with(kept: list[str]) -> bool:
            reverted = [name for name in others if name not in kept]
            return self._try(self._reverted(reverted)) != "good"

        return [] if is_bad_with([]) else _minimal(others, is_bad_with)

    def _boundary(self, name: str, context: Swaps) -> Culprit:
        """Bisect one package's releases, with the swaps in `context` held fixed."""
        good, bad = self.candidates[name]
        between = _between(good, bad, self.releases(name)) if good and bad else []
        versions = [good, *between, bad]

        def swaps(index: int) -> Swaps:
            is_installed = index == len(versions) - 1
            return context if is_installed else {**context, name: versions[index]}

        low, high, skipped = 0, len(versions) - 1, set[int]()
        while untried := [index for index in range(low + 1, high) if index not in skipped]:
            self._left = math.ceil(math.log2(len(untried) + 1)) + 3
            middle = untried[len(untried) // 2]
            outcome = self._try(swaps(middle))
            if outcome == "good":
                low = middle
            elif outcome == "bad":
                high = middle
            else:
                skipped.add(middle)
        self._confirm(swaps(low), "good")
        self._confirm(swaps(high), "bad")
        last_good, first_bad = versions[low], versions[high]
        pin = f"{name}=={last_good}" if last_good else f"uninstall {name}"
        return Culprit(name, last_good, first_bad, tuple(between[low : high - 1]), pin)

    def _reverted(self, names: Sequence[str]) -> Swaps:
        return {name: self.candidates[name].good for name in names}

    def _try(self, swaps: Swaps) -> Outcome:
        key = frozenset(swaps.items())
        if key not in self._outcomes:
            self._outcomes[key] = self._run(swaps)
        return self._outcomes[key]

    def _confirm(self, swaps: Swaps, expected: Outcome) -> None:
        if (outcome := self._run(swaps)) != expected:
            history = f"{_described(swaps)} was {expected} once and {outcome} the next time"
            raise Inconclusive(f"the test is flaky: {history}")

    def _run(self, swaps: Swaps) -> Outcome:
        outcome = self.trial(swaps)
        self.trials, self._left = self.trials + 1, max(self._left - 1, 0)
        self.progress(self.trials, self._left, f"{_described(swaps)}: {outcome}")
        return outcome


def _minimal(
    names: list[str], suffices: Callable[[list[str]], bool], kept: Sequence[str] = ()
) -> list[str]:
    """Return a part of `names` that suffices along with `kept`, as all do, with none to spare."""
    if len(names) <= 1:
        return names
    first, second = names[: len(names) // 2], names[len(names) // 2 :]
    for half in (first, second):
        if suffices([*kept, *half]):
            return _minimal(half, suffices, kept)
    needed = _minimal(first, suffices, [*kept, *second])
    return needed + _minimal(second, suffices, [*kept, *needed])


def _between(good: str, bad: str, releases: list[str]) -> list[str]:
    """Return the releases from the good end to the bad one, which may be the older."""
    start, end = parsed(good), parsed(bad)
    if start is None or end is None:
        raise Inconclusive(f"the releases between {good} and {bad} cannot be put in order")
    inside = {}
    for release in releases:
        version = parsed(release)  # some very old releases are no versions at all
        if version and min(start, end) < version < max(start, end):
            inside[version] = release
    return [inside[version] for version in sorted(inside, reverse=end < start)]


def _described(swaps: Swaps) -> str:
    words = [f"{name} {version}" if version else f"no {name}" for name, version in swaps.items()]
    return ", ".join(words) or "the bad environment"
