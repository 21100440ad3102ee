"""Runs one test on mixes of packages: each once, unless asked again, and with a count."""

from collections.abc import Callable, Sequence
from typing import Literal

from ..findings import listing
from .mixes import Mix, swaps_between
from .resolver import Resolver

Outcome = Literal["good", "bad", "skip"]
# Hears how many trials are done, about how many are left, and how the last one went.
Progress = Callable[[int, int, str], None]


class Inconclusive(Exception):
    """An experiment cannot name a package. The message says why."""


class Laboratory:
    """`bad` is the mix that is known, or said, to fail the test."""

    def __init__(
        self, resolver: Resolver, bad: Mix, test: Callable[[Mix], Outcome], progress: Progress
    ) -> None:
        self.resolver, self.hybrids, self.bad = resolver, resolver.hybrids, bad
        self.test, self.progress = test, progress
        self.trials = 0
        self.expected = 1  # how many trials the present step still takes, with the next one
        self.expected_later: Callable[[], int] = lambda: 0  # and how many all later steps take
        self._outcomes: dict[frozenset[tuple[str, str]], Outcome] = {}
        self._untold = ""

    def know(self, mix: Mix, outcome: Outcome) -> None:
        self._outcomes[frozenset(mix.items())] = outcome

    def outcome(self, mix: Mix, about: Sequence[str] = ()) -> Outcome:
        """`about` names the packages in question. A mix without wheels is no trial, but a skip."""
        key = frozenset(mix.items())
        if key not in self._outcomes:
            has_wheels = not self.hybrids.without_wheels(mix)
            self._outcomes[key] = self._run(mix, about) if has_wheels else "skip"
        return self._outcomes[key]

    def confirm(self, mix: Mix, about: Sequence[str] = ()) -> None:
        """Test a mix a second time. Raise Inconclusive if it is good once and bad once."""
        first, second = self.outcome(mix, about), self._run(mix, about)
        if {first, second} == {"good", "bad"}:
            history = f"{self._name_of(mix, about)} was {first} once and {second} the next time"
            raise Inconclusive(f"the test is flaky: {history}")

    def finish(self) -> None:
        self._tell(left=0)

    def _run(self, mix: Mix, about: Sequence[str]) -> Outcome:
        self._tell(left=self.expected + self.expected_later())
        outcome = self.test(mix)
        if outcome == "bad" and not self._imports(mix):
            outcome = "skip"  # a test may swallow the error, or fail only because of it
        self.trials, self.expected = self.trials + 1, max(1, self.expected - 1)
        self._untold = f"{self._name_of(mix, about)}: {outcome}"
        return outcome

    def _tell(self, left: int) -> None:
        """A trial is told of when the next begins, since only then is it known what is left."""
        if self._untold:
            self.progress(self.trials, left, self._untold)
        self._untold = ""

    def _imports(self, mix: Mix) -> bool:
        """Return whether what was swapped imports, with what needs it, as on the bad side."""
        swaps = swaps_between(self.bad, mix)
        touched = [name for name in swaps if name in mix]
        for name, version in mix.items():
            if name not in swaps and not self.resolver.requires(name, version).isdisjoint(swaps):
                touched.append(name)
        modules = [self.hybrids.base.modules_of(name)[0] for name in touched]
        if not modules or self.hybrids.imports(mix, modules):
            return True
        failing = [module for module in modules if not self.hybrids.imports(mix, [module])]
        return not any(self.hybrids.imports(self.bad, [module]) for module in failing)

    def _name_of(self, mix: Mix, about: Sequence[str]) -> str:
        swaps = swaps_between(self.bad, mix)
        in_order = sorted(swaps, key=lambda name: (name not in about, name not in self.bad))
        names = [f"{name} {mix[name]}" if name in mix else f"no {name}" for name in in_order]
        return listing(names) or "the bad environment"
