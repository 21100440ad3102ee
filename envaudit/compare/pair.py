"""Compares two fingerprints."""

from msgspec.structs import replace

from ..diagnose.known import explained, unmeasured_changes
from ..findings import SEVERITIES, Finding, Report, Verdict, ranked
from ..fingerprint import Fingerprint, Result
from ..inspector.libraries import LIBRARIES
from ..inspector.summary import is_float
from .coverage import gaps_in_coverage, probed_libraries
from .facts import Changes
from .health import health
from .recordings import Divergence, RunComparison
from .results import Limit, ResultComparison, Side, default_limit
from .suspects import Evidence

_ONE_GREY_LEVEL = 0.01


def diff_pair(a: Fingerprint, b: Fingerprint, names: tuple[str, str], limit: Limit = default_limit) -> Report:
    first, second = Side(names[0], a), Side(names[1], b)
    results, changes = ResultComparison(first, second, limit), Changes(a, b)
    drifted = {(finding.device, finding.subject) for finding, _ in results.outcomes if finding.code == "drift"}
    evidence = Evidence(changes, {probe for _, probe in drifted})
    versions = {
        name: (change.before, change.after) for name, change in changes.packages.items() if change.code == "version"
    }

    differences = [explained(_judged(finding, result, evidence), versions) for finding, result in results.outcomes]
    differences += [
        *gaps_in_coverage(first, second),
        *changes.findings(),
        *unmeasured_changes(versions, results.compared),
    ]
    agreed = {(device, probe) for device in b.results for probe in results.compared} - drifted
    faults = list(health(first, second, agreed))
    lone_faults = [_with_suspects(fault, evidence) for fault, shared in faults if not shared]
    shared_faults = [fault for fault, shared in faults if shared]
    findings = ranked([*differences, *lone_faults, *shared_faults])
    counts = dict(results.counts)
    if a.recording and b.recording:
        runs = RunComparison(a, b, names)
        counts["recorded"] = runs.compared
        lead = [_blamed(runs.divergence, evidence, findings)] if runs.divergence else []
        growth = [runs.growth] if runs.growth else []
        differences += [*lead, *growth]
        findings = tuple(sorted([*lead, *findings, *growth], key=lambda finding: SEVERITIES.index(finding.severity)))

    has_torch = any("torch" in probed_libraries(side.fingerprint) for side in (first, second))
    lacks_torch = has_torch and not any(probe.startswith("torch.") for probe in results.compared)
    lost_both = any(fault.code in ("unusable-gpu", "crash") for fault in shared_faults)
    verdict: Verdict = "compatible" if differences or results.counts["unrepeatable"] else "identical"
    if any(finding.severity == "error" for finding in findings):
        verdict = "drift"
    elif not results.compared or results.broke_on_both or lacks_torch or lost_both:
        verdict = "unverified"
    return Report(verdict, findings, names, counts, evidence=(first, second))


def _judged(finding: Finding, result: Result, evidence: Evidence) -> Finding:
    """Add the suspects, and excuse what a library leaves to the hardware when nothing else differs."""
    if finding.code not in ("drift", "crash") or (finding.code == "crash" and finding.severity != "error"):
        return finding
    on_accelerator = finding.device != "cpu"
    finding = replace(finding, suspects=evidence.suspects(finding.subject, result, on_accelerator))
    if (
        finding.code == "drift"
        and _may_vary(finding, result)
        and evidence.only_the_machine_differs(finding.subject, on_accelerator)
    ):
        return replace(finding, severity="warning")
    return finding


def _blamed(divergence: Divergence, evidence: Evidence, probed: tuple[Finding, ...]) -> Finding:
    """The library that made the value, or else one that the script uses. The probes' evidence on it carries over."""
    finding, event = divergence.finding, divergence.event
    if finding.code not in ("drift", "generator", "path") or (event.source and not finding.impact):
        return finding
    module = event.name.partition(".")[0] if event.kind == "read" else "torch"
    library = next((key for key, known in LIBRARIES.items() if known.module.partition(".")[0] == module), "user")
    own = [
        other
        for other in probed
        if other.code == "drift" and other.subject.startswith(f"{library}.") and other.impact == finding.impact
    ]
    alike = next((other for other in own if other.message == finding.message), None) if event.kind == "read" else None
    if alike:
        return replace(finding, suspects=alike.suspects, known=alike.known, fix=alike.fix if alike.known else "")
    return replace(finding, suspects=evidence.suspects_among([library, "user"], event.device not in ("", "cpu")))


def _may_vary(finding: Finding, result: Result) -> bool:
    """Streams and unspecified behaviour may; so may an image, whose pixels can round to the next integer."""
    value = result.values.get(finding.layer)
    is_image = value is not None and len(value.shape) >= 2 and not is_float(value.dtype) and value.dtype != "int64"
    is_slight = finding.impact == "values" and finding.gap is not None and finding.gap < _ONE_GREY_LEVEL
    return result.kind in ("seeded", "unspecified") or (is_image and is_slight)


def _with_suspects(fault: Finding, evidence: Evidence) -> Finding:
    if not fault.call or fault.severity == "note" or (fault.code, fault.severity) == ("unrepeatable", "warning"):
        return fault
    return replace(fault, suspects=evidence.suspects(fault.subject, Result(fault.call), fault.device != "cpu"))
