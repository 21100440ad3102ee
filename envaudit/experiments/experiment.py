"""From two fingerprints to a plan of experiments, and from their outcomes to a report."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..capture.processes import Descendants
from ..common.names import matches
from ..compare import diff
from ..compare.facts import Changes
from ..compare.runs import Runs
from ..errors import InputError
from ..findings import Culprit, Finding, Report, Verdict
from ..fingerprint import Fingerprint
from .hybrids import Hybrids, Swaps
from .search import Candidate, Inconclusive, NoCure, Progress, Search
from .trials import Outcome, Test, command_test, probe_test, recording_test

_MOST_CAUSES = 4


class Experiment(NamedTuple):
    subject: str
    test: Test
    suspects: tuple[str, ...]


class _Result(NamedTuple):
    findings: list[Finding]
    culprits: list[Culprit]
    trials: int


class Bisection:
    def __init__(self, good: Fingerprint, bad: Fingerprint, python: str) -> None:
        self.good, self.bad, self.python = good, bad, python
        self.changes = Changes(good, bad)
        findings = diff(good, bad).findings
        self.errors = [finding for finding in findings if finding.severity == "error"]
        self.candidates: dict[str, Candidate] = {}
        for name, change in self.changes.packages.items():
            if change.code == "version" and _is_swappable(good, name) and _is_swappable(bad, name):
                self.candidates[name] = Candidate(_version(good, name), _version(bad, name))

    def require_bad_side(self, live: Fingerprint) -> None:
        """Raise InputError unless the environment at hand has the bad side's versions."""
        for name, change in Changes(self.bad, live).packages.items():
            if name in self.candidates and change.code == "version":
                raise InputError(
                    f"{self.python} is not the bad environment: {name} is {change.after} "
                    f"there, not {change.before}; give --python"
                )

    def with_command(self, command: Sequence[str]) -> list[Experiment]:
        test = command_test(self.python, command)
        return [Experiment("the command", test, _suspects(self.errors))]

    def with_recording(self, script: Sequence[str]) -> list[Experiment]:
        """Return an experiment on where the recorded runs part, or none if they do not."""
        parting = Runs.of(self.good, self.bad).first_parting()
        if parting is None:
            return []
        test = recording_test(self.python, script, parting, self.good, self.bad)
        return [Experiment(parting.finding.call, test, _suspects(self.errors))]

    def with_probes(self, only: Sequence[str]) -> list[Experiment]:
        """Return an experiment on each cause's worst result, among those that `only` matches."""
        worst: dict[str, Finding] = {}
        for error in self.errors:
            if error.code in ("drift", "crash") and error.device and matches(error.subject, only):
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
        # pip may still be listing releases when the search ends.
        with tempfile.TemporaryDirectory(prefix="envaudit-hybrids-") as folder, Descendants():
            hybrids = Hybrids(self.python, self.bad, Path(folder), index_options)
            results = [self._conduct(experiment, hybrids, progress) for experiment in experiments]
        findings = tuple(finding for result in results for finding in result.findings)
        culprits = tuple(dict.fromkeys(each for result in results for each in result.culprits))
        counts = {"trials": sum(result.trials for result in results)}
        verdict: Verdict = "proven" if culprits else "unverified"
        return Report(verdict, findings, ("the cause",), counts, culprits)

    def _conduct(self, experiment: Experiment, hybrids: Hybrids, progress: Progress) -> _Result:
        most_suspect_first = [*experiment.suspects, *self.candidates]
        names = [name for name in most_suspect_first if name in self.candidates]
        if names:
            hybrids.start_listing(names[0])  # while the first trials run
        trial = _Trial(hybrids, experiment.test, self.candidates)
        candidates = {name: self.candidates[name] for name in names}
        search = Search(candidates, trial, hybrids.releases, progress)
        try:
            culprits = search.run()
        except Inconclusive as reason:
            message = str(reason)
            if isinstance(reason, NoCure):
                message += f". What remains: {self._what_remains(trial)}"
            return _Result(
                [Finding("inconclusive", experiment.subject, message)], [], search.trials
            )
        proofs = [_proof(culprit, experiment.subject, culprits) for culprit in culprits]
        return _Result(proofs, culprits, search.trials)

    def _what_remains(self, trial: "_Trial") -> str:
        """Return the differences that no swap could undo."""
        changes, remaining = self.changes, []
        for change in (*changes.packages.values(), *changes.settings, *changes.platform):
            if change.subject not in self.candidates or change.subject in trial.without_wheel:
                remaining.append(f"{change.subject} ({change.code}: {change})")
        if not remaining:
            return "nothing that was recorded, so look at the data, the code and edited files"
        return "; ".join(remaining[:8])


class _Trial:
    def __init__(self, hybrids: Hybrids, test: Test, candidates: dict[str, Candidate]) -> None:
        self.hybrids, self.test, self.candidates = hybrids, test, candidates
        self.without_wheel: set[str] = set()

    def __call__(self, swaps: Swaps) -> Outcome:
        possible = {}
        for name, version in swaps.items():
            # A package whose good version has no wheel must not spoil every set that holds it.
            is_good = version == self.candidates[name].good
            if version and is_good and not self.hybrids.overlay(name, version):
                self.without_wheel.add(name)
            else:
                possible[name] = version
        variables = self.hybrids.variables(possible)
        if variables is None:
            return "skip"
        with Descendants(variables) as descendants:
            outcome = self.test(descendants.variables)
        if outcome == "bad" and not self.hybrids.imports(swaps, variables):
            return "skip"  # a test may swallow the error of a mix that does not import
        return outcome


def _version(side: Fingerprint, name: str) -> str | None:
    return side.packages[name].version if name in side.packages else None


def _is_swappable(side: Fingerprint, name: str) -> bool:
    """Return whether a wheel from an index can stand in for what this side has, or lacks."""
    package = side.packages.get(name)
    if package is None:
        return name != "python" and side.depth != "pasted"
    if not package.version or "*" in package.version:
        return False
    # The names of conda's native libraries mean other things to pip.
    is_native = package.installer == "conda" and not package.location and "py" not in package.build
    return not (is_native or package.from_source or package.installer == "editable")


def _suspects(findings: Sequence[Finding]) -> tuple[str, ...]:
    names = [suspect.name for finding in findings for suspect in finding.suspects]
    return tuple(dict.fromkeys(names))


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
    fix = f"pin {culprit.pin}" if culprit.last_good else culprit.pin
    return Finding("culprit", culprit.name, message, fix=fix)
