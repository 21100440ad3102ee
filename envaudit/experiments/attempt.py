"""Tries an upgrade: runs the user's code on both sides, and finds which packages are at fault."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from ..capture import snapshot
from ..capture.target import find_python, split_words
from ..capture.workloads import workload as checked_workload
from ..compare.checkout import with_source_lines
from ..errors import InputError
from ..findings import Advice, Finding, Report, unverified, verdict_of
from ..fingerprint.text import FilePath
from ..gate.policy import Policy, policy_at
from ..severity import SEVERITIES
from .advice import with_advice
from .hybrids import Hybrids, hybrids_of
from .laboratory import Inconclusive, Laboratory, Outcome, Progress
from .measurements import SIDES, Comparison, Probes, Workload
from .mixes import Mix, swapped
from .resolver import Resolver
from .search import Search
from .upgrades import Upgrade, planned

Test = Workload | Probes
_NAME_THE_INDEX = "if an index of its own has it, name that with --extra-index-url"


def try_upgrade(
    *requirements: str,
    latest: bool = False,
    earlier: FilePath | None = None,
    workload: str | Sequence[str] = (),
    python: FilePath | None = None,
    policy: FilePath | None = None,
    steps: int | None = None,
    index_options: Sequence[str] = (),
) -> Report:
    """Return what an upgrade would do to a workload, without changing the environment or asking.

    Give requirements, `latest`, or the `earlier` lock that the environment was upgraded from.
    `workload` is a command line such as "-m pytest tests". By default it is the policy's, or else
    the probes. The report's `advice` says what is safe to take.
    """
    interpreter = find_python(os.fspath(python or sys.executable))
    words = split_words(workload, "workload") if isinstance(workload, str) else workload
    base = snapshot(interpreter, facts_only=True)
    with hybrids_of(interpreter, base, index_options) as hybrids:
        tests, resolver = tests_for(hybrids, words, policy_at(policy), steps), Resolver(hybrids)
        upgrade = planned(resolver, requirements, latest, earlier)
        return Attempt(resolver, upgrade, tests).run(lambda _: None, lambda *_: None)


def tests_for(
    hybrids: Hybrids, words: Sequence[str], policy: Policy, steps: int | None
) -> list[Test]:
    """Return the workload that was given, or else the policy's, or else the probes."""
    if steps is not None and steps < 0:
        raise InputError("--steps must be 0 or more")
    commands = [words] if words else [split_words(each, "workloads") for each in policy.workloads]
    if not commands:
        return [Probes(hybrids, sorted(policy.probes))]
    return [Workload(hybrids, checked_workload(command), steps) for command in commands]


class Attempt:
    def __init__(self, resolver: Resolver, upgrade: Upgrade, tests: Sequence[Test]) -> None:
        self.resolver, self.upgrade, self.tests = resolver, upgrade, tests
        self._loaded: dict[frozenset[tuple[str, str]], set[str]] = {}  # by each mix that was run

    def run(self, tell: Callable[[str], None], progress: Progress) -> Report:
        upgrade = self._with_wheels()
        if not (upgrade.swaps or upgrade.left_out):
            return Report("identical", (), SIDES, {}, advice=Advice())
        self.resolver.hybrids.start_compiling(upgrade.new)
        for test in self.tests:
            if doubts := test.learn(upgrade.old, tell):
                return Report("unverified", tuple(doubts), SIDES, {}, advice=Advice())
        tell(f"running with {SIDES[1]}")
        report, loaded = self._compared(upgrade.new)
        for name in loaded.intersection(upgrade.left_out):
            message = "it has changed, and no wheel stands in for its earlier version"
            doubt = unverified(name, message, _NAME_THE_INDEX)
            report = _combined([report, Report("unverified", (doubt,), SIDES, {})])
        report = with_source_lines(report)
        if report.verdict != "drift":
            return with_advice(report, upgrade, upgrade.new, [], loaded)
        return self._with_culprits(report, upgrade, loaded, progress)

    def _with_wheels(self) -> Upgrade:
        """Install both sides. Return the upgrade without any earlier release that has no wheel."""
        old, new, left_out = self.upgrade
        hybrids = self.resolver.hybrids
        if lacking := hybrids.without_wheels(new):
            raise InputError(
                f"found no wheel of {lacking[0]} {new[lacking[0]]}; "
                "name its index with --extra-index-url"
            )
        lacking = hybrids.without_wheels(old)
        old = swapped(old, {name: new.get(name) for name in lacking})
        return Upgrade(old, new, (*left_out, *lacking))

    def _with_culprits(
        self, report: Report, upgrade: Upgrade, loaded: set[str], progress: Progress
    ) -> Report:
        lab = Laboratory(self.resolver, upgrade.new, self._outcome, progress)
        lab.know(upgrade.old, "good")
        lab.know(upgrade.new, "bad")
        errors = [finding for finding in report.findings if finding.severity == "error"]
        search = Search(lab, upgrade.old, upgrade.new, [finding.cause for finding in errors])
        likely = {suspect.name for finding in errors for suspect in finding.suspects}
        search.names.sort(key=lambda name: (name not in likely, name not in loaded))
        try:
            fix = search.smallest_fix() if search.names else []
        except Inconclusive as reason:
            doubt = Finding("inconclusive", "the upgrade", str(reason))
            return replace(report, findings=(*report.findings, doubt), advice=Advice())
        finally:
            lab.finish()
        mended = search.reverted(fix)
        report = replace(report, counts={**report.counts, "trials": lab.trials})
        loaded = self._loaded.get(frozenset(mended.items()), set())
        return with_advice(report, upgrade, mended, list(search.flips(fix)), loaded)

    def _outcome(self, mix: Mix) -> Outcome:
        verdict = self._compared(mix).report.verdict
        if verdict == "unverified":
            return "skip"
        return "bad" if verdict == "drift" else "good"

    def _compared(self, mix: Mix) -> Comparison:
        comparisons = [test.compare(mix) for test in self.tests]
        loaded = {name for each in comparisons for name in each.loaded}
        self._loaded[frozenset(mix.items())] = loaded
        return Comparison(_combined([each.report for each in comparisons]), loaded)


def _combined(reports: list[Report]) -> Report:
    """Return one report on several workloads."""
    findings = list(dict.fromkeys(finding for report in reports for finding in report.findings))
    findings.sort(key=lambda finding: SEVERITIES.index(finding.severity))
    counts: Counter[str] = Counter()
    for report in reports:
        counts.update(report.counts)
    verdict = verdict_of(findings, "drift", "compatible")
    if verdict == "compatible" and any(report.verdict == "unverified" for report in reports):
        verdict = "unverified"
    return replace(reports[0], verdict=verdict, findings=tuple(findings), counts=dict(counts))
