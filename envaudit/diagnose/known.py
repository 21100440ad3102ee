"""Known changes explain measured drift, and warn where nothing was measured. They never decide a verdict."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ..findings import Finding
from ..inspector.libraries import AUDITED_PACKAGES

Versions = dict[str, tuple[str, str]]  # before and after, for each package whose version differs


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


def explained(finding: Finding, versions: Versions) -> Finding:
    if finding.code != "drift" or finding.cause not in versions:
        return finding
    for change in _crossed(finding.cause, *versions[finding.cause]):
        if change.covers(finding.subject):
            return replace(finding, known=str(change), fix=change.remedy)
    return finding


def unmeasured_changes(versions: Versions, compared: set[str]) -> Iterator[Finding]:
    for name in filter(AUDITED_PACKAGES.__contains__, versions):
        for change in _crossed(name, *versions[name]):
            if not any(map(change.covers, compared)):
                message = f"not measured, but since {change.first} {change.change}"
                yield Finding("known-change", "warning", name, message, fix=change.remedy, known=str(change))


@cache
def _crossed(package: str, before: str, after: str) -> list[KnownChange]:
    from packaging.version import InvalidVersion, Version  # slow to import, and most comparisons never get here

    try:
        older, newer = sorted(Version(Version(version.rstrip(".*")).base_version) for version in (before, after))
    except InvalidVersion:
        return []
    own = (change for change in known_changes() if AUDITED_PACKAGES[change.package] == AUDITED_PACKAGES.get(package))
    return [change for change in own if older < Version(change.first) <= newer]
