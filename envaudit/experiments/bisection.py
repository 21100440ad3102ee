"""From two fingerprints to a plan of experiments, and from their outcomes to a report."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from ..capture.processes import Descendants
from ..common.names import matches
from ..compare import diff
from ..compare.facts import Changes
from ..compare.runs import Runs
from ..errors import InputError, InstallError
from ..findings import Culprit, Finding, Report, Verdict, listing
from ..fingerprint import Fingerprint
from .boundaries import culprits_of, trials_needed
from .hybrids import Hybrids, hybrids_of
from .laboratory import Inconclusive, Laboratory, Outcome, Progress
from .mixes import Mix, is_swappable, swapped
from .releases import Releases
from .resolver import Resolver
from .search import Flip, NoCure, Search
from .trials import Test, command_test, probe_test, recording_test

_MOST_CAUSES = 4


class Experiment(NamedTuple):
    subject: str
    test: Test
    suspects: tuple[str, ...]


class Candidate(NamedTuple):
    good: str | None  # None where it is not installed
    bad: str | None


class _Result(NamedTuple):
    findings: list[Finding]
    culprits: list[Culprit]
    trials: int


class Bisection:
    """`live` describes the environment at hand, which `python` runs."""

    def __init__(self, good: Fingerprint, bad: Fingerprint, python: str, live: Fingerprint) -> None:
        self.good, self.bad, self.python, self.live = good, bad, python, live
        self.changes = Changes(good, bad)
        findings = diff(good, bad).findings
        self.errors = [finding for finding in findings if finding.severity == "error"]
        # A changed library that computes, and that no probe ran, is the next place to look.
        unmeasured = [each.subject for each in findings if "leaves doubt" in each.circumstances]
        self.suspects = _suspects(self.errors, unmeasured)
        self.candidates: dict[str, Candidate] = {}
        for name, change in self.changes.packages.items():
            if change.code == "version" and _is_swappable(good, name) and _is_swappable(bad, name):
                self.candidates[name] = Candidate(_version(good, name), _version(bad, name))

    def require_bad_side(self) -> None:
        """Raise InputError unless the environment at hand has the bad side's versions."""
        for name, change in Changes(self.bad, self.live).packages.items():
            if name in self.candidates and change.code == "version":
                raise InputError(
                    f"{self.python} is not the bad environment: {name} is {change.after} "
                    f"there, not {change.before}; give --python"
                )

    def with_command(self, command: Sequence[str]) -> list[Experiment]:
        test = command_test(self.python, command)
        return [Experiment("the command", test, self.suspects)]

    def with_recording(self, script: Sequence[str]) -> list[Experiment]:
        """Return an experiment on where the recorded runs part, or none if they do not."""
        parting = Runs.of(self.good, self.bad).first_parting()
        if parting is None:
            return []
        test = recording_test(self.python, script, parting, self.good, self.bad)
        suspects = _suspects([parting.finding], self.suspects)
        return [Experiment(parting.finding.call, test, suspects)]

    def with_probes(self, only: Sequence[str]) -> list[Experiment]:
        """Return an experiment on each cause's worst result, among those that `only` matches."""
        worst: dict[str, Finding] = {}
        for error in self.errors:
            names = error.subject, error.call, error.call.removesuffix("()")
            is_chosen = any(matches(name, only) for name in names)
            if error.code in ("drift", "crash") and error.device and is_chosen:
                worst.setdefault(error.cause, error)
        experiments = []
        for error in list(worst.values())[:_MOST_CAUSES]:
            test = probe_test(self.python, error, self.good, self.bad)
            experiments.append(Experiment(error.subject, test, _suspects([error])))
        return experiments

    def run(
        self, experiments: list[Experiment], index_options: Sequence[str], progress: Progress
    ) -> Report:
        """Carry out each experiment, and return what they prove."""
        with hybrids_of(self.python, self.live, index_options) as hybrids:
            resolver, releases = Resolver(hybrids), Releases(hybrids)
            results = [self._conduct(each, resolver, releases, progress) for each in experiments]
        findings = tuple(finding for result in results for finding in result.findings)
        culprits = tuple(dict.fromkeys(each for result in results for each in result.culprits))
        counts = {"trials": sum(result.trials for result in results)}
        verdict: Verdict = "proven" if culprits else "unverified"
        return Report(verdict, findings, ("the cause",), counts, culprits)

    def _conduct(
        self, experiment: Experiment, resolver: Resolver, releases: Releases, progress: Progress
    ) -> _Result:
        bad = resolver.hybrids.installed
        good = swapped(bad, {name: each.good for name, each in self.candidates.items()})
        test = partial(_in_a_hybrid, experiment.test, resolver.hybrids)
        lab = Laboratory(resolver, bad, test, progress)
        search = Search(lab, good, bad, experiment.suspects)
        culprits: list[Culprit] = []
        doubts = []
        try:
            flips = _flips(search, releases)
        except Inconclusive as reason:
            flips, message = [], str(reason)
            if isinstance(reason, NoCure):
                message += f". What remains: {self._what_remains(search)}"
            doubts.append(Finding("inconclusive", experiment.subject, message))
        while flips:
            flip = flips.pop(0)
            lab.expected_later = partial(_trials_for, flips, releases)
            try:
                culprits += culprits_of(flip, lab, releases)
            except (Inconclusive, InstallError) as reason:
                doubts.append(Finding("inconclusive", flip.name, f"may be at fault, but {reason}"))
        lab.finish()
        proofs = [_proof(culprit, experiment.subject, culprits) for culprit in culprits]
        return _Result([*proofs, *doubts], culprits, lab.trials)

    def _what_remains(self, search: Search) -> str:
        """Return the differences that no swap could undo."""
        changes, remaining = self.changes, []
        for change in (*changes.packages.values(), *changes.settings, *changes.platform):
            if change.subject not in self.candidates or change.subject in search.without_wheels:
                remaining.append(f"{change.subject} ({change.code}: {change})")
        if not remaining:
            return "nothing that was recorded, so look at the data, the code and edited files"
        return "; ".join(remaining[:8])


def _in_a_hybrid(test: Test, hybrids: Hybrids, mix: Mix) -> Outcome:
    with Descendants(hybrids.variables(mix)) as descendants:
        return test(descendants.variables)


def _flips(search: Search, releases: Releases) -> list[Flip]:
    """Return each package at fault. Raise Inconclusive if the test cannot show any."""
    lab = search.lab
    likeliest = [Flip(name, search.good, search.bad) for name in search.names[:1]]
    for flip in likeliest:
        releases.start_listing(flip.name)  # while the first trial runs
    has_others = len(search.names) > 1  # then a trial looks for accomplices
    lab.expected_later = lambda: has_others + _trials_for(likeliest, releases)
    outcome = lab.outcome(search.bad)
    if outcome != "bad":
        lab.confirm(search.bad)
        if outcome == "good":
            raise Inconclusive("the bad side is not bad here")
        raise Inconclusive("the test cannot run in the bad environment")
    try:
        fix = search.smallest_fix()
    except NoCure:
        lab.confirm(search.bad)
        raise
    flips = list(search.flips(fix))
    lab.expected, lab.expected_later = 1, partial(_trials_for, flips, releases)
    accomplices = list(search.accomplices(fix))
    if accomplices:  # a test that has simply stopped failing would make one of every package
        lab.confirm(search.bad)
    return [*flips, *accomplices]


def _trials_for(flips: list[Flip], releases: Releases) -> int:
    return sum(trials_needed(flip, releases) for flip in flips)


def _version(side: Fingerprint, name: str) -> str | None:
    return side.packages[name].version if name in side.packages else None


def _is_swappable(side: Fingerprint, name: str) -> bool:
    """Return whether a wheel from an index can stand in for what this side has, or lacks."""
    package = side.packages.get(name)
    if package is None:
        return name != "python" and side.depth != "pasted"
    return is_swappable(package)


def _suspects(findings: Sequence[Finding], others: Sequence[str] = ()) -> tuple[str, ...]:
    """Return each finding's first suspect, then the others that are given, and then the rest."""
    first = [each.cause for each in findings if each.suspects and not each.suspects[0].is_guess]
    rest = [suspect.name for finding in findings for suspect in finding.suspects]
    return tuple(dict.fromkeys([*first, *others, *rest]))


def _proof(culprit: Culprit, subject: str, together: list[Culprit]) -> Finding:
    good = f"last good {culprit.last_good}" if culprit.last_good else "good without it"
    if culprit.untested:
        untested = ", ".join(culprit.untested)
        bad = f"first bad is {culprit.first_bad} or one of {untested}, which could not be tested"
    else:
        bad = f"first bad {culprit.first_bad}" if culprit.first_bad else "bad without it"
    message = f"{good}, {bad}, as {subject} shows"
    if others := [other.name for other in together if other != culprit]:
        message += f", together with {' and '.join(others)}"
    if culprit.along:
        message += f"; that release cannot be tried apart from {listing(culprit.along)}"
    fix = f"pin {culprit.pin}" if culprit.last_good else culprit.pin
    return Finding("culprit", culprit.name, message, fix=fix)
