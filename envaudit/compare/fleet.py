"""Three or more machines: which compute alike, which are the odd ones out, and what those alone share."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import NamedTuple

from msgspec.structs import replace

from ..findings import Finding, Group, Report, Suspect, Verdict, listing, ranked
from ..fingerprint.names import public
from ..inspector.libraries import AUDITED_PACKAGES
from . import census
from .machines import Machine, loaded
from .pair import diff_pair

_MOST_GROUPS_EXAMINED = 50


class _Examined(NamedTuple):
    report: Report
    shares: tuple[str, ...]  # the most telling of what only this group has


def diff_machines(machines: Iterable[Machine]) -> Report:
    counted = census.Census(machines)
    groups = counted.groups
    measured = sum(len(group.members) for group in groups)
    examined = [_examined(group, groups) for group in groups[:_MOST_GROUPS_EXAMINED]]
    reports = [each.report for each in examined]
    findings = ranked(
        [
            *(finding for report in reports for finding in report.findings),
            *_unmeasured(counted),
            *_lone_builds(counted),
            *_unexamined(groups[_MOST_GROUPS_EXAMINED:]),
            *_no_majority([len(group.members) for group in groups]),
        ]
    )
    verdict: Verdict = "identical" if counted.is_uniform else "compatible"
    if any(finding.severity == "error" for finding in findings):
        verdict = "drift"
    elif counted.unmeasured or measured < 2 or any(report.verdict == "unverified" for report in reports):
        verdict = "unverified"
    summary = tuple(
        Group(tuple(group.members), seen.shares if seen else ()) for group, seen in zip_longest(groups, examined)
    )
    shown = [report for report in reports if report.verdict == "drift"] or reports
    sides = (f"{measured + len(counted.unmeasured)} machines",)
    evidence = shown[0].evidence if shown else ()
    return Report(verdict, findings, sides, {"machines": measured}, groups=summary, evidence=evidence)


def _examined(group: census.Group, groups: list[census.Group]) -> _Examined:
    """One member against one of the largest group with the same GPUs, or of the largest of all, which meets itself."""
    usual = next(other for other in groups if other.gpus == group.gpus)
    usual = groups[0] if usual is group else usual
    report = diff_pair(loaded(usual.example), loaded(group.example), (usual.members[0], group.members[0]))
    alone = dict(group.shared - usual.seen)
    findings = [
        replace(
            finding,
            machines=tuple(group.members),
            suspects=_by_what_they_share(finding.suspects, alone, len(usual.members)),
        )
        for finding in report.findings
        if finding.severity != "note" and (group is usual or not finding.message.startswith("on both sides"))
    ]
    causes = [finding.cause for finding in ranked(findings) if finding.cause in alone]
    notable = [subject for subject in sorted(alone) if subject in AUDITED_PACKAGES or subject == "gpu"]
    telling = dict.fromkeys(causes or notable or sorted(alone))
    shares = tuple(f"{subject} {alone[subject]}" for subject in telling)
    return _Examined(replace(report, findings=tuple(findings)), shares[:3])


def _by_what_they_share(suspects: tuple[Suspect, ...], alone: dict[str, str], others: int) -> tuple[Suspect, ...]:
    """What also occurs among the usual machines did them no harm."""
    also = f"; none of the {others} usual machines has it" if others > 1 else ""
    first = [replace(suspect, why=suspect.why + also) for suspect in suspects if suspect.name in alone]
    return tuple(first) or suspects


def _unmeasured(counted: census.Census) -> Iterator[Finding]:
    for name, why in counted.unmeasured.items():
        yield Finding("not-measured", "warning", name, f"not measured: {why}", machines=(name,))


def _lone_builds(counted: census.Census) -> Iterator[Finding]:
    """Another build is flagged even where results agree."""
    variants: dict[str, dict[str, list[str]]] = {}
    for held, machines in counted.holders.items():
        for subject, value in held:
            if subject in AUDITED_PACKAGES:
                variants.setdefault(subject, {}).setdefault(value, []).extend(machines)
    agreeing = set(counted.groups[0].members) if counted.groups else set()
    for subject, holders in sorted(variants.items()):
        usual, *others = sorted(holders, key=lambda value: (-len(holders[value]), value))
        for value in others:
            if lone := [name for name in holders[value] if name in agreeing]:
                is_build = public(value).split()[:1] == public(usual).split()[:1] and subject != "python"
                message = f"{listing(lone)}: {value}, where most have {usual}; the results agree"
                yield Finding("build" if is_build else "version", "warning" if is_build else "note", subject, message)


def _no_majority(sizes: list[int]) -> Iterator[Finding]:
    if len(sizes) > 1 and sizes[0] <= sum(sizes) / 2:
        message = f"there is no majority: groups of {', '.join(map(str, sizes[:9]))} are compared with the first"
        yield Finding("no-majority", "warning", "fleet", message)


def _unexamined(groups: list[census.Group]) -> Iterator[Finding]:
    if machines := tuple(name for group in groups for name in group.members):
        message = f"{len(groups)} more groups compute otherwise; compare any of them with a usual machine to see how"
        yield Finding("drift", "error", "fleet", message, machines=machines)
