"""Three or more machines: which compute alike, which are the odd ones out, and what those alone share."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from ..errors import InputError
from ..findings import Finding, Group, Report, Suspect, Verdict, listing, ranked
from ..fingerprint import Fingerprint, load
from ..inspector.libraries import AUDITED_PACKAGES
from . import census
from .facts import public
from .pair import diff_pair

_MOST_GROUPS_EXAMINED = 50


def machines_in(sources: Sequence[census.Source]) -> Iterator[tuple[str, census.Source, bool]]:
    """Each machine's name and source, and whether it was only found in a folder."""
    listed: list[tuple[census.Source, bool]] = []
    for source in sources:
        if isinstance(source, Fingerprint) or not Path(source).is_dir():
            listed.append((source, False))
        elif files := sorted(
            file for file in Path(source).iterdir() if file.suffix.lower() == ".json" and not file.name.startswith(".")
        ):
            listed += [(file, True) for file in files]
        else:
            raise InputError(f"{source}: the folder holds no .json file")
    stems = [
        f"#{number}" if isinstance(source, Fingerprint) else Path(source).stem
        for number, (source, _) in enumerate(listed, 1)
    ]
    are_distinct = len(set(stems)) == len(stems)
    for stem, (source, in_folder) in zip(stems, listed, strict=True):
        yield stem if are_distinct or isinstance(source, Fingerprint) else str(source), source, in_folder


def diff_machines(machines: Iterable[tuple[str, census.Source, bool]]) -> Report:
    counted = census.Census()
    for name, source, in_folder in machines:
        try:
            counted.add(name, source)
        except InputError as error:
            if not in_folder:
                raise
            counted.unmeasured[name] = str(error).removeprefix(f"{source}: ")
    groups = counted.groups
    measured = sum(len(group.members) for group in groups)
    examined = [_examined(group, groups) for group in groups[:_MOST_GROUPS_EXAMINED]]
    findings = [finding for report, _ in examined for finding in report.findings]
    findings += [*_unmeasured(counted), *_lone_builds(counted), *_unexamined(groups[_MOST_GROUPS_EXAMINED:])]
    if len(groups) > 1 and len(groups[0].members) <= measured / 2:
        sizes = ", ".join(str(len(group.members)) for group in groups[:9])
        findings.append(
            Finding(
                "no-majority",
                "warning",
                "fleet",
                f"there is no majority: groups of {sizes} are compared with the first",
            )
        )
    verdict: Verdict = "identical" if counted.is_uniform else "compatible"
    if any(finding.severity == "error" for finding in findings):
        verdict = "drift"
    elif counted.unmeasured or measured < 2 or any(report.verdict == "unverified" for report, _ in examined):
        verdict = "unverified"
    shares = [shares for _, shares in examined]
    summary = tuple(
        Group(tuple(group.members), tuple(shares[index]) if index < len(shares) else ())
        for index, group in enumerate(groups)
    )
    evidence = next(
        (report.evidence for report, _ in examined if report.verdict == "drift"),
        examined[0][0].evidence if examined else (),
    )
    return Report(
        verdict,
        ranked(findings),
        (f"{measured + len(counted.unmeasured)} machines",),
        {"machines": measured},
        groups=summary,
        evidence=evidence,
    )


def _examined(group: census.Group, groups: list[census.Group]) -> tuple[Report, list[str]]:
    """One member against one of the largest group with the same GPUs, or of the largest of all, which meets itself."""
    usual = next(other for other in groups if other.gpus == group.gpus)
    usual = groups[0] if usual is group else usual
    first, second = (
        source if isinstance(source, Fingerprint) else load(source) for source in (usual.example, group.example)
    )
    report = diff_pair(first, second, (usual.members[0], group.members[0]))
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
    return replace(report, findings=tuple(findings)), [f"{subject} {alone[subject]}" for subject in telling][:3]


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


def _unexamined(groups: list[census.Group]) -> Iterator[Finding]:
    if machines := tuple(name for group in groups for name in group.members):
        message = f"{len(groups)} more groups compute otherwise; compare any of them with a usual machine to see how"
        yield Finding("drift", "error", "fleet", message, machines=machines)
