"""Gates many machines on one lock."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from ..compare.machines import Source, machines_in
from ..errors import InputError
from ..findings import Group, Report, Verdict, ranked
from ..fingerprint import Fingerprint, encode
from ..fingerprint.files import LARGEST_MIB, parse
from ..fingerprint.text import read_text
from .policy import Policy
from .verdict import judge, unmeasured

_WORST_FIRST: tuple[Verdict, ...] = ("fail", "unverified", "pass")


def judge_fleet(lock: Fingerprint, sources: Sequence[Source], policy: Policy, devices: Sequence[str]) -> Report:
    judged: dict[int, Report] = {}
    reports = []
    for name, source, is_from_a_folder in machines_in(sources):
        try:
            text = encode(source).decode() if isinstance(source, Fingerprint) else read_text(source, LARGEST_MIB)
            if hash(text) not in judged:
                report = judge(lock, parse(text, name), policy, devices)
                judged[hash(text)] = replace(
                    report, findings=tuple(f for f in report.findings if f.code != "rounding"), evidence=()
                )
            reports.append((name, judged[hash(text)]))
        except InputError as error:
            if not is_from_a_folder:
                raise
            reports.append((name, unmeasured(name, str(error))))
    return combined(reports)


def combined(reports: Iterable[tuple[str, Report]]) -> Report:
    """Machines with the same verdict for the same reasons form a group, whose findings stand once."""
    groups: dict[object, tuple[Report, list[str]]] = {}
    for name, report in reports:
        reasons = frozenset(
            (finding.code, finding.subject, finding.message)
            for finding in report.findings
            if finding.severity != "note"
        )
        groups.setdefault((report.verdict, reasons), (report, []))[1].append(name)
    ordered = sorted(groups.values(), key=lambda group: -len(group[1]))
    findings = [replace(finding, machines=tuple(names)) for report, names in ordered for finding in report.findings]
    verdict = min((report.verdict for report, _ in ordered), key=_WORST_FIRST.index)
    total = sum(len(names) for _, names in ordered)
    summary = tuple(Group(tuple(names), verdict=report.verdict) for report, names in ordered)
    return Report(verdict, ranked(findings), (f"{total} machines",), {"machines": total}, groups=summary)
