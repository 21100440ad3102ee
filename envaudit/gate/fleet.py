"""Gates many machines on one lock."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from ..compare.machines import Source, machines_in
from ..errors import InputError
from ..findings import Group, Report, Verdict, ranked
from ..fingerprint import Fingerprint, encode
from ..fingerprint.files import LARGEST_MIB, parse
from ..fingerprint.text import read_text
from .rules import Rules
from .verdict import judge, unmeasured

_WORST_FIRST: tuple[Verdict, ...] = ("fail", "unverified", "pass")


def judge_fleet(rules: Rules, sources: Sequence[Source], devices: Sequence[str]) -> Report:
    """Judge each machine that the files, folders and fingerprints stand for."""
    judged: dict[int, Report] = {}  # by the hash of a file's text, since many are the same
    reports = []
    for name, source, is_from_a_folder in machines_in(sources):
        try:
            if isinstance(source, Fingerprint):
                text = encode(source).decode()
            else:
                text = read_text(source, LARGEST_MIB)
            if hash(text) not in judged:
                judged[hash(text)] = _in_brief(judge(rules, parse(text, name), devices))
            reports.append((name, judged[hash(text)]))
        except InputError as error:
            if not is_from_a_folder:
                raise
            reports.append((name, unmeasured(name, str(error))))
    return combined(reports)


def combined(reports: Iterable[tuple[str, Report]]) -> Report:
    """Return one report on many machines. Those judged alike for the same reasons form a group."""
    groups: dict[object, tuple[Report, list[str]]] = {}
    for name, report in reports:
        serious = [finding for finding in report.findings if finding.severity != "note"]
        reasons = frozenset((each.code, each.subject, each.message) for each in serious)
        _, members = groups.setdefault((report.verdict, reasons), (report, []))
        members.append(name)
    findings, summary = [], []
    for report, members in sorted(groups.values(), key=lambda group: -len(group[1])):
        findings += [replace(finding, machines=tuple(members)) for finding in report.findings]
        summary.append(Group(tuple(members), verdict=report.verdict))
    verdict = min((report.verdict for report, _ in groups.values()), key=_WORST_FIRST.index)
    total = sum(len(group.members) for group in summary)
    sides, counts = (f"{total} machines",), {"machines": total}
    return Report(verdict, ranked(findings), sides, counts, groups=tuple(summary))


def _in_brief(report: Report) -> Report:
    """Return a report without what would fill the memory, over thousands of machines."""
    findings = tuple(finding for finding in report.findings if finding.code != "rounding")
    return replace(report, findings=findings, evidence=())
