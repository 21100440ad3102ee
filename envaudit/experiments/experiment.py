"""From two fingerprints to a plan of experiments, and from their outcomes to a report."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..capture.processes import Descendants
from ..compare import diff
from ..compare.facts import Changes
from ..compare.recordings import RunComparison
from ..errors import InputError
from ..findings import Culprit, Finding, Report
from ..fingerprint import Fingerprint
from ..inspector.plan import matches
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
        self.errors = [finding for finding in diff(good, bad).findings if finding.severity == "error"]
        self.candidates = {
            name: Candidate(*(side.packages[name].version if name in side.packages else None for side in (good, bad)))
            for name, change in self.changes.packages.items()
            if change.code == "version" and name != "python" and all(_is_swappable(side, name) for side in (good, bad))
        }

    def require_bad_side(self, live: Fingerprint) -> None:
        for name, change in Changes(self.bad, live).packages.items():
            if name in self.candidates and change.code == "version":
                raise InputError(
                    f"{self.python} is not the bad environment: {name} is {change.after} "
                    f"there, not {change.before}; give --python"
                )

    def with_command(self, command: Sequence[str]) -> list[Experiment]:
        return [Experiment("the command", command_test(self.python, command), _suspects(self.errors))]

    def with_recording(self, script: Sequence[str]) -> list[Experiment]:
        divergence = RunComparison(self.good, self.bad).divergence
        if divergence is None or divergence.finding.severity != "error":
            return []
        test = recording_test(self.python, script, divergence, self.good, self.bad)
        return [Experiment(divergence.finding.call, test, _suspects(self.errors))]

    def with_probes(self, only: Sequence[str]) -> list[Experiment]:
        """The worst result of each cause. Its other results may have changed in other releases; `only` picks one."""
        leading: dict[str, Finding] = {}
        for error in self.errors:
            if error.code in ("drift", "crash") and error.device and matches(error.subject, only):
                leading.setdefault(error.cause, error)
        chosen = list(leading.values())[:_MOST_CAUSES]
        return [
            Experiment(error.subject, probe_test(self.python, error, self.good, self.bad), _suspects([error]))
            for error in chosen
        ]

    def run(self, experiments: list[Experiment], index_options: Sequence[str], progress: Progress) -> Report:
        # pip may still be listing releases when the search ends.
        with tempfile.TemporaryDirectory(prefix="envaudit-hybrids-") as folder, Descendants():
            hybrids = Hybrids(self.python, self.bad, Path(folder), index_options)
            results = [self._conduct(experiment, hybrids, progress) for experiment in experiments]
        findings = tuple(finding for result in results for finding in result.findings)
        culprits = tuple(dict.fromkeys(culprit for result in results for culprit in result.culprits))
        counts = {"trials": sum(result.trials for result in results)}
        return Report("proven" if culprits else "unverified", findings, ("the cause",), counts, culprits)

    def _conduct(self, experiment: Experiment, hybrids: Hybrids, progress: Progress) -> _Result:
        names = [name for name in (*experiment.suspects, *self.candidates) if name in self.candidates]
        if names:
            hybrids.start_listing(names[0])  # while the first trials run
        trial = _Trial(hybrids, experiment.test, self.candidates)
        candidates = {name: self.candidates[name] for name in names}
        search = Search(candidates, trial, hybrids.releases, progress)
        try:
            culprits = search.run()
        except Inconclusive as reason:
            message = f"{reason}. What remains: {self._rest(trial)}" if isinstance(reason, NoCure) else str(reason)
            return _Result([Finding("inconclusive", "warning", experiment.subject, message)], [], search.trials)
        return _Result([_proof(culprit, experiment.subject, culprits) for culprit in culprits], culprits, search.trials)

    def _rest(self, trial: "_Trial") -> str:
        """The differences that no swap could undo."""
        rest = [
            f"{change.subject} ({change.code}: {change})"
            for change in (*self.changes.packages.values(), *self.changes.settings, *self.changes.platform)
            if change.subject not in self.candidates or change.subject in trial.without_wheel
        ]
        return "; ".join(rest[:8]) or "nothing that was recorded, so look at the data, the code and edited files"


class _Trial:
    def __init__(self, hybrids: Hybrids, test: Test, candidates: dict[str, Candidate]) -> None:
        self.hybrids, self.test, self.candidates = hybrids, test, candidates
        self.without_wheel: set[str] = set()

    def __call__(self, swaps: Swaps) -> Outcome:
        # One package whose good version has no wheel must not make every set that holds it untestable.
        lacking = {
            name
            for name, version in swaps.items()
            if version and version == self.candidates[name].good and not self.hybrids.overlay(name, version)
        }
        self.without_wheel |= lacking
        variables = self.hybrids.variables({name: version for name, version in swaps.items() if name not in lacking})
        if variables is None:
            return "skip"
        with Descendants(variables) as descendants:
            outcome = self.test(descendants.variables)
        # A test may swallow the error of a mix that does not import.
        return "skip" if outcome == "bad" and not self.hybrids.imports(swaps, variables) else outcome


def _is_swappable(side: Fingerprint, name: str) -> bool:
    """Not conda's native libraries, whose names mean other things to pip, and nothing that came from source."""
    package = side.packages.get(name)
    if package is None:
        return side.depth != "pasted"
    is_native = package.installer == "conda" and not package.location and "py" not in package.build
    return (
        bool(package.version)
        and "*" not in package.version
        and not (is_native or package.from_source or package.installer == "editable")
    )


def _suspects(findings: Sequence[Finding]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(suspect.name for finding in findings for suspect in finding.suspects))


def _proof(culprit: Culprit, subject: str, together: list[Culprit]) -> Finding:
    return Finding(
        "culprit",
        "error",
        culprit.name,
        ", ".join(_claims(culprit, subject, together)),
        fix=f"pin {culprit.pin}" if culprit.last_good else culprit.pin,
    )


def _claims(culprit: Culprit, subject: str, together: list[Culprit]) -> Iterator[str]:
    yield f"last good {culprit.last_good}" if culprit.last_good else "good without it"
    if culprit.untested:
        yield f"first bad is {culprit.first_bad} or one of {', '.join(culprit.untested)}, which could not be tested"
    else:
        yield f"first bad {culprit.first_bad}" if culprit.first_bad else "bad without it"
    others = [other.name for other in together if other != culprit]
    yield f"as {subject} shows" + (f", together with {' and '.join(others)}" if others else "")
