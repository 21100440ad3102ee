"""Three or more machines: which compute alike, which are odd, and what those alone share."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import NamedTuple

from msgspec.structs import replace

from .. import versions
from ..common.libraries import PROBED_PACKAGES
from ..findings import Finding, Group, Report, Suspect, listing, ranked, unverified, verdict_of
from . import grouping
from .coverage import MEASURE_IT, unmeasured_packages
from .facts import Trait
from .machines import Machine, loaded
from .pair import diff_pair

_MOST_GROUPS_EXAMINED = 50
_MOST_TRAITS_SHOWN = 3


class _Examined(NamedTuple):
    report: Report
    shares: tuple[str, ...]  # the most telling of what only this group has


def diff_machines(machines: Iterable[Machine]) -> Report:
    """Return the groups of machines that compute alike, and how each differs from the usual."""
    fleet = grouping.Grouping(machines)
    groups = fleet.groups
    examined = [_examined(group, groups) for group in groups[:_MOST_GROUPS_EXAMINED]]
    reports = [each.report for each in examined]
    findings = [finding for report in reports for finding in report.findings]
    for name, why in fleet.unmeasured.items():
        findings.append(replace(unverified(name, f"not measured: {why}"), machines=(name,)))
    findings += _unmeasured_releases(fleet, reports)
    findings += _lone_builds(fleet)
    findings += _unexamined(groups[_MOST_GROUPS_EXAMINED:])
    findings += _no_majority([len(group.members) for group in groups])

    measured = sum(len(group.members) for group in groups)
    if measured < 2 or any(report.verdict == "unverified" for report in reports):
        verdict = verdict_of(findings, "drift", "unverified")
    else:
        verdict = verdict_of(findings, "drift", "identical" if fleet.is_uniform else "compatible")
    summary = []
    for group, seen in zip_longest(groups, examined):
        summary.append(Group(tuple(group.members), seen.shares if seen else ()))
    shown = [report for report in reports if report.verdict == "drift"] or reports
    return Report(
        verdict,
        ranked(findings),
        sides=(f"{measured + len(fleet.unmeasured)} machines",),
        counts={"machines": measured},
        groups=tuple(summary),
        evidence=shown[0].evidence if shown else (),
    )


def _examined(group: grouping.Group, groups: list[grouping.Group]) -> _Examined:
    """Compare one member with one of the usual machines. The largest group meets itself."""
    usual = next(other for other in groups if other.gpus == group.gpus)
    if usual is group:
        usual = groups[0]
    names = usual.members[0], group.members[0]
    report = diff_pair(loaded(usual.example), loaded(group.example), names)
    alone = {trait.subject: trait.description for trait in group.shared - usual.seen}
    findings = []
    for finding in report.findings:
        is_told_already = group is not usual and "on both sides" in finding.circumstances
        if finding.severity != "note" and not is_told_already:
            suspects = _by_what_they_share(finding.suspects, alone, len(usual.members))
            findings.append(replace(finding, machines=tuple(group.members), suspects=suspects))
    causes = [finding.cause for finding in ranked(findings) if finding.cause in alone]
    notable = [subject for subject in sorted(alone) if subject in (*PROBED_PACKAGES, "gpu")]
    telling = list(dict.fromkeys(causes or notable or sorted(alone)))[:_MOST_TRAITS_SHOWN]
    shares = tuple(f"{subject} {alone[subject]}" for subject in telling)
    return _Examined(replace(report, findings=tuple(findings)), shares)


def _by_what_they_share(
    suspects: tuple[Suspect, ...], alone: dict[str, str], usual_machines: int
) -> tuple[Suspect, ...]:
    """Keep the suspects that no usual machine has, since the others did those no harm."""
    also = f"; none of the {usual_machines} usual machines has it" if usual_machines > 1 else ""
    kept = [replace(each, why=each.why + also) for each in suspects if each.name in alone]
    return tuple(kept) or suspects


def _variants(fleet: grouping.Grouping, subject: str) -> list[tuple[Trait, list[str]]]:
    """Return each form that a package has in the fleet, with its machines, the commonest first."""
    machines_with: dict[Trait, list[str]] = {}
    for traits, machines in fleet.machines_with.items():
        for trait in traits:
            if trait.subject == subject:
                machines_with.setdefault(trait, []).extend(machines)
    return sorted(machines_with.items(), key=lambda item: (-len(item[1]), item[0]))


def _unmeasured_releases(fleet: grouping.Grouping, reports: list[Report]) -> Iterator[Finding]:
    """Machines may agree on every probe, and still differ in a library that no probe runs."""
    names: set[str] = set()
    for report in reports:
        _, example = report.evidence[-1]
        names |= unmeasured_packages(example)
    for name in sorted(names):
        (usual, _), *others = _variants(fleet, name)
        for trait, machines in others:
            if versions.differ(trait.release, usual.release):
                message = f"{listing(machines)}: {trait.release}, where most have {usual.release}"
                yield unverified(name, f"{message}, and nothing of it was run", MEASURE_IT)


def _lone_builds(fleet: grouping.Grouping) -> Iterator[Finding]:
    """Another build or version of a probed library is shown even where the results agree."""
    if not fleet.groups:
        return
    agreeing = set(fleet.groups[0].members)
    for name in sorted(PROBED_PACKAGES.keys() & {trait.subject for trait in fleet.groups[0].seen}):
        (usual, _), *others = _variants(fleet, name)
        for trait, machines in others:
            lone = [machine for machine in machines if machine in agreeing]
            if not lone:
                continue
            message = f"{listing(lone)}: {trait.description}, where most have {usual.description}"
            message += "; the results agree"
            if name == "python" or versions.differ(trait.release, usual.release):
                yield Finding("version", name, message)
            else:
                yield Finding("build", name, message).given("in a probed library")


def _no_majority(sizes: list[int]) -> Iterator[Finding]:
    if len(sizes) > 1 and sizes[0] <= sum(sizes) / 2:
        listed = ", ".join(map(str, sizes[:9]))
        message = f"there is no majority: groups of {listed} are compared with the first"
        yield Finding("no-majority", "fleet", message)


def _unexamined(groups: list[grouping.Group]) -> Iterator[Finding]:
    if groups:
        machines = tuple(name for group in groups for name in group.members)
        message = f"{len(groups)} more groups compute otherwise"
        fix = "compare any of them with a usual machine to see how"
        yield Finding("drift", "fleet", message, machines=machines, fix=fix)
