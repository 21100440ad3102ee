"""What every command that judges returns: findings, ranked, under a verdict."""

from collections.abc import Iterable, Sequence
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from .errors import CheckFailed
from .fingerprint import Fingerprint
from .severity import SEVERITIES, Circumstance, Severity, severity_of

Verdict = Literal["identical", "compatible", "drift", "pass", "fail", "proven", "unverified"]
# What a difference does to a program, worst first. An exception is late, as it is not silent.
Impact = Literal[
    "breakdown",
    "range",
    "non-finite",
    "shape",
    "values",
    "dtype",
    "stream",
    "exception",
    "text",
    "type",
    "",
]
IMPACTS = get_args(Impact)


class Suspect(Struct, frozen=True):
    name: str
    why: str
    change: str = ""
    is_guess: bool = False  # it differs and could matter, but no result points at it
    is_release: bool = False  # it is a package with another version, which `bisect` can swap

    @property
    def is_hardware(self) -> bool:
        """Whether it is something that nobody would make the same on two machines."""
        return self.name in ("platform", "the machine", "os", "cpu", "instruction sets", "gpu")


class Line(Struct, frozen=True):
    """A line of the user's code."""

    file: str
    number: int
    cell: int = 0  # of a notebook
    text: str = ""  # read from the checkout at hand, if that has the same code
    digest: str = ""  # by which to tell that


class Finding(Struct, frozen=True):
    code: str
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
    line: Line | None = None
    reaches: tuple[str, ...] = ()  # the later lines, and the output, that differ because of it
    difference: str = ""  # the token by which a waiver names it
    waived: str = ""  # the reason of the waiver that covers it

    # These are not in a JSON report.
    circumstances: tuple[Circumstance, ...] = ()
    asked_by_policy: Severity | None = None
    facts: tuple[str, ...] = ()  # what the message tells that no observation holds, for a waiver
    dtype: str = ""  # that a probe computed in

    @property
    def severity(self) -> Severity:
        return severity_of(self.code, self.circumstances, self.asked_by_policy, bool(self.waived))

    @property
    def cause(self) -> str:
        """The name of the first suspect, if there is one."""
        return self.suspects[0].name if self.suspects else ""

    def given(self, *circumstances: Circumstance) -> "Finding":
        """Return this finding with more circumstances noted."""
        return replace(self, circumstances=(*self.circumstances, *circumstances))


def unverified(subject: str, message: str, fix: str = "") -> Finding:
    """Return a finding that keeps a report from passing: this had to be measured, and was not."""
    return Finding("not-measured", subject, message, fix=fix).given("leaves doubt")


def verdict_of(findings: Sequence[Finding], failed: Verdict, passed: Verdict) -> Verdict:
    """Return `failed` if there is an error, "unverified" if there is doubt, and else `passed`."""
    if any(finding.severity == "error" for finding in findings):
        return failed
    if any("leaves doubt" in finding.circumstances for finding in findings):
        return "unverified"
    return passed


class Culprit(Struct, frozen=True):
    name: str
    last_good: str | None  # None where the package is absent
    first_bad: str | None
    untested: tuple[str, ...]  # the releases between those two
    pin: str
    along: tuple[str, ...] = ()  # the changes that its requirements force, and no trial can undo


class Release(Struct, frozen=True):
    name: str
    version: str | None  # None where the package is absent


class Advice(Struct, frozen=True):
    """What to do about an upgrade that was tried."""

    safe: tuple[Release, ...] = ()
    held: tuple[Release, ...] = ()  # at the version to stay on
    untested: tuple[Release, ...] = ()
    commands: tuple[str, ...] = ()  # any one of them takes what is safe, and holds back the rest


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
    advice: Advice | None = None  # from `try`
    evidence: tuple[tuple[str, Fingerprint], ...] = ()  # by name, for the views that draw

    def __repr__(self) -> str:
        return f"<Report {self.verdict}, {len(self.findings)} findings>"

    def exit_status(self, fail_on: Severity = "error") -> int:
        """Return 3 if it is unverified, 1 if a finding is as severe as `fail_on`, and else 0."""
        if self.verdict == "unverified":
            return 3
        if self.verdict == "proven":
            return 0
        failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1]
        return 1 if any(finding.severity in failing for finding in self.findings) else 0

    def enforce(self, fail_on: Severity = "error") -> "Report":
        """Raise `CheckFailed` unless the command would exit with status 0."""
        if not self.exit_status(fail_on):
            return self
        lines = [f"envaudit: {self.verdict}"]
        for finding in [each for each in self.findings if each.severity != "note"][:5]:
            label = listing(finding.machines) or finding.code
            lines.append(f"  {label}: {finding.call or finding.subject}: {finding.message}")
        raise CheckFailed("\n".join(lines))


def listing(names: Sequence[str]) -> str:
    """Return "a, b and c", or "a, b, c and 5 more"."""
    if len(names) > 4:
        return f"{', '.join(names[:3])} and {len(names) - 3} more"
    if len(names) > 1:
        return f"{', '.join(names[:-1])} and {names[-1]}"
    return "".join(names)


def ranked(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Return the findings by severity, and then cause by cause, the worst first."""
    groups: dict[tuple[str, ...], list[Finding]] = {}
    for finding in sorted(findings, key=_rank_of_finding):
        key = (finding.severity, finding.cause, *finding.machines[:1])
        groups.setdefault(key, []).append(finding)
    in_order = sorted(groups.values(), key=_rank_of_cause)
    return tuple(finding for group in in_order for finding in group)


def _rank_of_cause(findings: list[Finding]) -> tuple[int, int, int]:
    """A cause is as bad as its worst impact, and then as how often it has that."""
    worst = findings[0]
    as_bad = sum(finding.impact == worst.impact for finding in findings)
    return SEVERITIES.index(worst.severity), IMPACTS.index(worst.impact), -as_bad


def _rank_of_finding(finding: Finding) -> tuple[int, bool, bool, float, int, str]:
    """Among equals, a shorter id is a plainer call."""
    return (
        IMPACTS.index(finding.impact),
        "leaves doubt" not in finding.circumstances,
        not finding.known,
        -float(f"{finding.gap or 0:.0e}"),
        len(finding.subject),
        finding.subject,
    )
