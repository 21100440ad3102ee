"""Known changes explain measured drift and warn where nothing was measured, but never decide."""

from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ..common.libraries import PROBED_PACKAGES
from ..findings import Finding
from ..versions import numbers

Upgrades = dict[str, tuple[str, str]]  # before and after, for each package whose version differs


class KnownChange(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    package: str
    first: str
    probes: tuple[str, ...]
    change: str
    remedy: str
    source: str

    def covers(self, probe: str) -> bool:
        return any(fnmatchcase(probe, glob) for glob in self.probes)

    def __str__(self) -> str:
        return f"since {self.package} {self.first}, {self.change} ({self.source})"


@cache
def known_changes() -> list[KnownChange]:
    text = Path(__file__).with_name("known_changes.toml").read_bytes()
    return msgspec.toml.decode(text, type=dict[str, list[KnownChange]])["change"]


def explained(finding: Finding, upgrades: Upgrades) -> Finding:
    """Return a finding of drift with the known change that covers it, if there is one."""
    if finding.code != "drift" or finding.cause not in upgrades:
        return finding
    for change in _crossed(finding.cause, *upgrades[finding.cause]):
        if change.covers(finding.subject):
            return replace(finding, known=str(change), fix=change.remedy)
    return finding


def unmeasured_changes(upgrades: Upgrades, compared: Collection[str]) -> Iterator[Finding]:
    """Yield a finding for each known change that none of the compared probes would show."""
    for name, (before, after) in upgrades.items():
        for change in _crossed(name, before, after):
            if not any(map(change.covers, compared)):
                yield Finding(
                    "known-change",
                    name,
                    f"not measured, but since {change.first} {change.change}",
                    fix=change.remedy,
                    known=str(change),
                    facts=(change.first, *change.probes),
                )


@cache
def _crossed(package: str, before: str, after: str) -> list[KnownChange]:
    """Return the known changes that lie between two versions, whichever is the older."""
    if package not in PROBED_PACKAGES or not (numbers(before) and numbers(after)):
        return []
    # With zeros at the end, 2.28 comes no earlier than 2.28.0.
    older, newer = sorted((*numbers(version), 0, 0) for version in (before, after))
    crossed = []
    for change in known_changes():
        is_its_own = PROBED_PACKAGES[change.package] == PROBED_PACKAGES[package]
        if is_its_own and older < numbers(change.first) <= newer:
            crossed.append(change)
    return crossed
