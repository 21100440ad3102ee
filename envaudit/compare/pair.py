"""Compares two fingerprints."""

from msgspec.structs import replace

from ..common.libraries import USER
from ..diagnose.known import explained, unmeasured_changes
from ..findings import Finding, Report, ranked, verdict_of
from ..fingerprint import Fingerprint, Observation
from ..severity import SEVERITIES
from ..values.dtypes import is_float
from .coverage import gaps_in_coverage
from .facts import Changes
from .faults import faults_of_both
from .recordings import Divergence, RunComparison
from .results import Limit, ResultComparison, Side, default_limit
from .suspects import Evidence

_ONE_GREY_LEVEL = 0.01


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
        runs = RunComparison(a, b, names)
        counts["recorded"] = runs.agreeing
        leading = [_blamed(runs.divergence, evidence, results, findings)] if runs.divergence else []
        leading += runs.doubts
        growth = [runs.growth] if runs.growth else []
        differences += [*leading, *growth]
        # The user's own run comes first among findings of its severity.
        in_order = [*leading, *findings, *growth]
        findings = tuple(sorted(in_order, key=lambda finding: SEVERITIES.index(finding.severity)))

    if not results.compared:
        verdict = verdict_of(findings, "drift", "unverified")
    elif differences or results.counts["unrepeatable"]:
        verdict = verdict_of(findings, "drift", "compatible")
    else:
        verdict = verdict_of(findings, "drift", "identical")
    return Report(verdict, findings, names, counts, evidence=(first, second))


def _with_suspects(finding: Finding, observation: Observation, evidence: Evidence) -> Finding:
    """Add the suspects, and note when nothing but the machine differs where a library lets it."""
    if finding.code not in ("drift", "crash") or "on both sides" in finding.circumstances:
        return finding
    on_accelerator = finding.device != "cpu"
    finding = replace(finding, suspects=evidence.suspects(observation, on_accelerator))
    may_vary = finding.code == "drift" and _may_vary(finding, observation)
    if may_vary and evidence.only_the_machine_differs(observation.library, on_accelerator):
        return finding.given("left to the hardware")
    return finding


def _may_vary(finding: Finding, observation: Observation) -> bool:
    """Streams and unspecified behaviour may. So may an image, whose pixels round to integers."""
    if observation.kind in ("seeded", "unspecified"):
        return True
    part = observation.values.get(finding.layer)
    if part is None or finding.impact != "values" or finding.gap is None:
        return False
    is_an_image = len(part.shape) >= 2 and not is_float(part.dtype) and part.dtype != "int64"
    return is_an_image and finding.gap < _ONE_GREY_LEVEL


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


def _blamed(
    divergence: Divergence,
    evidence: Evidence,
    results: ResultComparison,
    probed: tuple[Finding, ...],
) -> Finding:
    """Add the suspects to the point where two runs part."""
    finding, event = divergence.finding, divergence.event
    if finding.code not in ("drift", "generator", "path") or divergence.is_other_file:
        return finding
    if event.kind != "read":
        libraries = list(dict.fromkeys([event.library, "torch", USER]))
        return replace(finding, suspects=evidence.suspects_among(libraries, event.device != "cpu"))
    # A probe of that reader with the very same difference lends its evidence.
    for other in probed:
        is_alike = other.code == "drift" and other.message == finding.message
        if is_alike and results.compared[other.subject].library == event.library:
            fix = other.fix if other.known else ""
            return replace(finding, suspects=other.suspects, known=other.known, fix=fix)
    suspects = evidence.suspects_among([event.library, USER], on_accelerator=False)
    return replace(finding, suspects=suspects)
