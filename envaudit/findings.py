"""What every command that judges returns: findings, ranked, under a verdict."""

from collections.abc import Iterable, Sequence
from typing import Literal, get_args

from msgspec import Struct

from .errors import CheckFailed
from .fingerprint import Fingerprint

Severity = Literal["error", "warning", "note"]
Verdict = Literal["identical", "compatible", "drift", "pass", "fail", "proven", "unverified"]
# What a difference does to a program, worst first. One that raises is late because it is at least not silent.
Impact = Literal[
    "breakdown", "range", "non-finite", "shape", "values", "dtype", "stream", "exception", "text", "type", ""
]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
IMPACTS = get_args(Impact)


class Suspect(Struct, frozen=True):
    name: str
    why: str
    change: str = ""
    is_guess: bool = False  # it differs and could matter, but no result points at it


class Finding(Struct, frozen=True):
    code: str
    severity: Severity
    subject: str
    message: str
    call: str = ""
    suspects: tuple[Suspect, ...] = ()
    device: str = ""
    layer: str = ""  # the first part of the result that differs
    gap: float | None = None
    impact: Impact = ""
    fix: str = ""
    known: str = ""  # what the project knows of this change, with its source
    machines: tuple[str, ...] = ()  # of a fleet
    step: int | None = None  # of a recorded run
    difference: str = ""  # the token by which a waiver names it
    waived: str = ""  # the reason of the waiver that covers it

    @property
    def cause(self) -> str:
        return self.suspects[0].name if self.suspects else ""


class Culprit(Struct, frozen=True):
    name: str
    last_good: str | None  # None where the package is absent
    first_bad: str | None
    untested: tuple[str, ...]  # the releases between those two
    pin: str


class Group(Struct, frozen=True, omit_defaults=True):
    """Machines that compute alike, or that a check judged alike."""

    members: tuple[str, ...]
    shares: tuple[str, ...] = ()  # what they all have, and the usual machines do not
    verdict: str = ""


class Report(Struct, frozen=True):
    verdict: Verdict
    findings: tuple[Finding, ...]
    sides: tuple[str, ...]
    counts: dict[str, int]
    culprits: tuple[Culprit, ...] = ()
    groups: tuple[Group, ...] = ()
    evidence: tuple[tuple[str, Fingerprint], ...] = ()  # by name, for the views that draw

    def __repr__(self) -> str:
        return f"<Report {self.verdict}, {len(self.findings)} findings>"

    def exit_status(self, fail_on: Severity = "error") -> int:
        failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1]
        if self.verdict == "unverified":
            return 3
        return int(self.verdict != "proven" and any(finding.severity in failing for finding in self.findings))

    def enforce(self, fail_on: Severity = "error") -> "Report":
        """Raise `CheckFailed` unless the command would exit with status 0."""
        if self.exit_status(fail_on):
            first = [finding for finding in self.findings if finding.severity != "note"][:5]
            lines = [f"  {listing(f.machines) or f.code}: {f.call or f.subject}: {f.message}" for f in first]
            raise CheckFailed("\n".join([f"envaudit: {self.verdict}", *lines]))
        return self


def listing(names: Sequence[str]) -> str:
    if len(names) > 4:
        return f"{', '.join(names[:3])} and {len(names) - 3} more"
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def ranked(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """By severity, then cause by cause. A cause is as bad as its worst impact, and then as how often it has that."""
    groups: dict[tuple[str, ...], list[Finding]] = {}
    for finding in sorted(findings, key=_weight):
        groups.setdefault((finding.severity, finding.cause, *finding.machines[:1]), []).append(finding)

    def weight(group: list[Finding]) -> tuple[int, int, int]:
        worst = group[0]
        return (
            SEVERITIES.index(worst.severity),
            IMPACTS.index(worst.impact),
            -sum(f.impact == worst.impact for f in group),
        )

    return tuple(finding for group in sorted(groups.values(), key=weight) for finding in group)


def _weight(finding: Finding) -> tuple[int, bool, float, int, str]:
    """Among equals, a shorter id is a plainer call."""
    return (
        IMPACTS.index(finding.impact),
        not finding.known,
        -float(f"{finding.gap or 0:.0e}"),
        len(finding.subject),
        finding.subject,
    )
