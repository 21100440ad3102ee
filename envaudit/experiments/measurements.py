"""What `try` compares between mixes: runs of the user's code, or else the probes."""

import shlex
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ..capture import Order, inspect
from ..capture.recording import record
from ..compare.pair import diff_pair
from ..compare.results import ResultComparison, Side
from ..compare.runs import Runs
from ..compare.tracing.repeats import with_what_varies
from ..diagnose.recording import recording_faults
from ..errors import CaptureError
from ..findings import Finding, Report, unverified
from ..fingerprint import Fingerprint
from .hybrids import Hybrids
from .mixes import Mix, swaps_between

SIDES = "the old packages", "the new packages"
_SEED_IT = "seed it with torch.manual_seed, random.seed and numpy.random.seed"


class Comparison(NamedTuple):
    report: Report
    loaded: set[str]  # the packages that took part on the new side


class Workload:
    """A script, a notebook or a module, with its arguments."""

    def __init__(self, hybrids: Hybrids, words: Sequence[str], steps: int | None) -> None:
        self.hybrids, self.words, self.steps = hybrids, words, steps
        self.name = shlex.join(words)

    def learn(self, old: Mix, tell: Callable[[str], None]) -> list[Finding]:
        """Run it twice with the old packages. Return any reasons why it cannot be the judge."""
        tell(f"running {self.name} with {SIDES[0]}")
        first, last_words = self._recorded(old)
        for fault in recording_faults(first):
            if fault.code == "crash" and "after its work" not in fault.circumstances:
                message = f"with {SIDES[0]}, {fault.message}"
                message += f": {last_words}" if last_words else ""
                return [unverified(self.name, message, "make it run as it is first")]
        assert first.recording and first.recording.trace
        if first.recording.ending == "stopped":
            self.steps = self.steps or first.recording.steps
        tell("running it again, to learn what varies by itself")
        second, _ = self._recorded(old)
        assert second.recording and second.recording.trace
        trace = with_what_varies(first.recording.trace, second.recording.trace)
        self._old = replace(first, recording=replace(first.recording, trace=trace))
        if parting := Runs.of(self._old, second).first_parting():
            message = f"two runs with {SIDES[0]} differ, at {parting.finding.call}"
            return [unverified(self.name, message, _SEED_IT)]
        return []

    def compare(self, mix: Mix) -> Comparison:
        new, last_words = self._recorded(mix)
        assert new.recording
        report, findings = diff_pair(self._old, new, SIDES), []
        for finding in report.findings:
            if finding.code == "crash" and new.recording.detail and last_words:
                finding = replace(finding, message=f"{finding.message}: {last_words}")
            if finding.code != "known-change":  # the run shows whether it matters
                findings.append(finding)
        loaded = new.packages_with(new.recording.imports)
        return Comparison(replace(report, findings=tuple(findings)), loaded)

    def _recorded(self, mix: Mix) -> tuple[Fingerprint, str]:
        hybrids = self.hybrids
        run = record(
            hybrids.python,
            self.words,
            self.steps,
            shows_values=True,
            variables=hybrids.variables(mix),
            is_experiment=True,
        )
        if run.not_put_back:
            raise CaptureError("; ".join(run.not_put_back))
        is_installed = mix == hybrids.installed
        facts = hybrids.base if is_installed else _snapshot(hybrids, mix, Order(facts_only=True))
        return replace(facts, recording=run.recording), run.last_words


class Probes:
    """envaudit's probes, and any of the user's own."""

    name = "the probes"

    def __init__(self, hybrids: Hybrids, own: Sequence[str]) -> None:
        self.hybrids, self.order, self.has_own = hybrids, Order(probes=own), bool(own)

    def learn(self, old: Mix, tell: Callable[[str], None]) -> list[Finding]:
        tell(f"running the probes with {SIDES[0]}")
        self._old = _snapshot(self.hybrids, old, self.order)
        if not self.has_own:
            return []
        again = Side("", _snapshot(self.hybrids, old, self.order))
        varying = ResultComparison(Side("", self._old), again).places_with("drift")
        message = f"two runs with {SIDES[0]} differ"
        return [unverified(probe, message, "seed it") for _, probe in sorted(varying)]

    def compare(self, mix: Mix) -> Comparison:
        new = _snapshot(self.hybrids, mix, self.order)
        loaded = {new.package_of(each.library) for each in new.observations()}
        for library in new.libraries.values():
            loaded |= new.packages_with(library.imports)
        return Comparison(diff_pair(self._old, new, SIDES), loaded)


def _snapshot(hybrids: Hybrids, mix: Mix, order: Order) -> Fingerprint:
    """Return a hybrid's fingerprint, as if its packages were installed in the usual way."""
    found = inspect(order, hybrids.python, variables=hybrids.variables(mix))
    packages = dict(hybrids.base.packages)
    for name, version in swaps_between(hybrids.installed, mix).items():
        if version:
            packages[name] = replace(found.packages[name], location="", imports_from="", hides=())
        else:
            del packages[name]
    libraries = {name: replace(each, native=()) for name, each in found.libraries.items()}
    return replace(found, packages=packages, libraries=libraries, settings=hybrids.base.settings)
