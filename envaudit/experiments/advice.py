"""Says what is safe to take of an upgrade that was tried, and what to hold back."""

import os
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from ..findings import Advice, Culprit, Finding, Release, Report, listing
from .boundaries import culprit
from .mixes import Mix
from .search import Flip
from .upgrades import Upgrade


def with_advice(
    report: Report, upgrade: Upgrade, mended: Mix, flips: Sequence[Flip], loaded: Collection[str]
) -> Report:
    """Add the culprits and the advice to a report.

    `mended` is the new side with the culprits held back, and `loaded` what took part in its run.
    """
    has_passed = bool(flips) or report.verdict in ("identical", "compatible")
    safe, held, untested, findings = [], [], [], list(report.findings)
    for name, version in upgrade.swaps.items():
        if mended.get(name) != version:
            held.append(Release(name, mended.get(name)))
        elif version and name in loaded and has_passed:
            safe.append(Release(name, version))
        elif version:
            untested.append(Release(name, version))
            if name not in loaded:
                message = f"{upgrade.old.get(name, 'absent')} → {version}, and nothing loaded it"
                findings.append(Finding("not-measured", name, message).given("untested"))
    culprits = tuple(map(culprit, flips))
    if culprits:
        cleared = {release.name for release in (*safe, *untested)}
        findings = [_without_suspects(finding, cleared) for finding in findings]
        first_of_the_rest = sum(finding.severity == "error" for finding in findings)
        findings[first_of_the_rest:first_of_the_rest] = [_proof(x, culprits) for x in culprits]
    commands = _commands([*safe, *held])
    advice = Advice(tuple(safe), tuple(held), tuple(untested), commands)
    return replace(report, findings=tuple(findings), culprits=culprits, advice=advice)


def _without_suspects(finding: Finding, cleared: Collection[str]) -> Finding:
    if finding.severity != "error":
        return finding
    suspects = tuple(each for each in finding.suspects if each.name not in cleared)
    fix = "" if finding.cause in cleared else finding.fix  # which was to pin that one
    return replace(finding, suspects=suspects, fix=fix)


def _proof(found: Culprit, together: Sequence[Culprit]) -> Finding:
    change = f"{found.last_good or 'absent'} → {found.first_bad or 'absent'}"
    held = listing(["it", *(other.name for other in together if other != found)])
    message = f"{change} is at fault: with {held} held back, the results agree"
    if found.along:
        message += f"; it cannot move apart from {listing(found.along)}"
    return Finding("culprit", found.name, message)


def _commands(releases: Sequence[Release]) -> tuple[str, ...]:
    """The names and versions have been checked, and need no quotes."""
    pins = [f"{each.name}=={each.version}" for each in releases if each.version]
    if not pins:
        return ()
    if os.path.isfile("uv.lock"):
        for_uv = "uv sync " + " ".join(f"-P {pin}" for pin in pins)
    else:
        for_uv = f"uv pip install {' '.join(pins)}"
    return for_uv, f"pip install {' '.join(pins)}"
