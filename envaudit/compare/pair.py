"""Compares two fingerprints."""

# Only recordings need these. Python 3.15 imports them when they are first used.
__lazy_modules__ = [
    "envaudit.compare.runs",
    "envaudit.compare.tracing",
    "envaudit.compare.tracing.flow",
]

from msgspec.structs import replace

from ..common.names import user_probe_id
from ..diagnose.known import explained, unmeasured_changes
from ..findings import Finding, Report, ranked, verdict_of
from ..fingerprint import Fingerprint, Observation
from ..severity import SEVERITIES
from .coverage import gaps_in_coverage
from .facts import Changes
from .faults import faults_of_both
from .hardware import judged_by_the_machine, lacking_by_hardware
from .results import Limit, ResultComparison, Side, default_limit
from .runs import Runs
from .suspects import Evidence
from .tracing import TraceComparison
from .tracing.flow import Models


def diff_pair(
    a: Fingerprint, b: Fingerprint, names: tuple[str, str], limit: Limit = default_limit
) -> Report:
    """Return all that differs between two fingerprints, with the suspects and a verdict."""
    first, second = Side(names[0], a), Side(names[1], b)
    results, changes = ResultComparison(first, second, limit), Changes(a, b)
    evidence = Evidence(
        changes, [each for finding, each in results.outcomes if finding.code == "drift"]
    )
    upgrades = {}
    for name, change in changes.packages.items():
        if change.is_other_release:
            upgrades[name] = change.before, change.after

    differences = []
    for finding, observation in results.outcomes:
        differences.append(explained(_with_suspects(finding, observation, evidence), upgrades))
    differences += gaps_in_coverage(results, changes)
    differences += changes.findings()
    differences += unmeasured_changes(upgrades, results.compared)
    compared = {(device, probe) for device in b.results for probe in results.compared}
    faults = faults_of_both(first, second, agreed=compared - results.places_with("drift"))
    findings = ranked([*differences, *(_fault_with_suspects(each, evidence) for each in faults)])

    counts = dict(results.counts)
    if a.recording and b.recording:
        runs = Runs(evidence, names)
        counts |= runs.counts()
        leading = [_with_evidence_of_probes(each, findings) for each in runs.findings()]
        growth = [runs.layers.growth] if runs.layers.growth else []
        differences += [*leading, *growth]
        if runs.traces and runs.are_whole and not (runs.a.is_empty or runs.b.is_empty):
            own = set(map(user_probe_id, b.user_probes))
            findings = tuple(_judged_by_the_run(finding, own) for finding in findings)
        # The user's own run comes first among findings of its severity.
        in_order = [*leading, *findings, *growth]
        findings = tuple(sorted(in_order, key=lambda finding: SEVERITIES.index(finding.severity)))

    if not (results.compared or counts.get("recorded")):
        verdict = verdict_of(findings, "drift", "unverified")
    elif differences or results.counts["unrepeatable"]:
        verdict = verdict_of(findings, "drift", "compatible")
    else:
        verdict = verdict_of(findings, "drift", "identical")
    return Report(verdict, findings, names, counts, evidence=(first, second))


def _with_suspects(finding: Finding, observation: Observation, evidence: Evidence) -> Finding:
    """Add the suspects, and note when nothing but the machine differs where a library lets it."""
    if finding.code == "not-measured":
        return lacking_by_hardware(finding, observation, evidence)
    if finding.code not in ("drift", "crash") or "on both sides" in finding.circumstances:
        return finding
    if observation.kind == "user":
        before = evidence.a.result(observation.device, observation.where)
        return _with_its_line(finding, before, observation, evidence)
    on_accelerator = finding.device != "cpu"
    finding = replace(finding, suspects=evidence.suspects(observation, on_accelerator))
    if finding.code == "drift":
        return judged_by_the_machine(finding, observation, evidence)
    return finding


def _fault_with_suspects(fault: Finding, evidence: Evidence) -> Finding:
    """Add the suspects to a result that is at fault on one side only."""
    is_serious = fault.severity == "error" or fault.code == "wrong-result"
    if not is_serious or "on both sides" in fault.circumstances:
        return fault
    for side in (evidence.b, evidence.a):
        if observation := side.result(fault.device, fault.subject):
            suspects = evidence.suspects_among([observation.library], fault.device != "cpu")
            return replace(fault, suspects=suspects)
    return fault


def _with_evidence_of_probes(finding: Finding, probed: tuple[Finding, ...]) -> Finding:
    """A probe with the very same difference, and the same suspect, lends what is known of it."""
    for other in probed:
        is_alike = other.code == finding.code == "drift" and other.message == finding.message
        if is_alike and other.suspects and other.cause in [x.name for x in finding.suspects]:
            fix = other.fix if other.known else finding.fix
            known = other.known or finding.known
            return replace(finding, suspects=other.suspects, known=known, fix=fix)
    return finding


def _judged_by_the_run(finding: Finding, own: set[str]) -> Finding:
    """A run that went to its end shows which changes matter to it. Its own probes still count."""
    is_a_probe = finding.code == "drift" and finding.subject not in own
    return finding.given("the recorded run is the judge") if is_a_probe else finding


def _with_its_line(
    finding: Finding, a: Observation | None, b: Observation, evidence: Evidence
) -> Finding:
    """Add to the drift of a user's probe the first root in its trace, and that root's suspects."""
    if not (a and a.trace and b.trace):
        return replace(finding, suspects=evidence.suspects(b, on_accelerator=False))
    traces = TraceComparison(a.trace, b.trace, evidence, Models(), are_whole=True)
    roots = traces.errors or traces.roots
    if not roots:
        called = dict.fromkeys(library for site in b.trace.sites for library in site.libraries)
        return replace(finding, suspects=evidence.suspects_of_a_call(tuple(called)))
    cause, root = roots[0]
    message = f"{finding.message}; it starts with {root.call}: {root.message}"
    suspects = root.suspects or traces.suspects(cause.node)
    return replace(finding, message=message, line=root.line, suspects=suspects, known=root.known)
