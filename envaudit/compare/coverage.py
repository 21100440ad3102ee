"""What only one side measured. Not measured is never equal."""

from collections import Counter
from collections.abc import Iterator

from ..findings import Finding
from ..fingerprint import Fingerprint
from ..fingerprint.names import device_type, library_of
from .results import Side


def gaps_in_coverage(a: Side, b: Side) -> Iterator[Finding]:
    for side, other in ((a, b), (b, a)):
        if other.fingerprint.failure:
            yield Finding("not-measured", "warning", other.name, f"not measured: {other.fingerprint.failure}")
        else:
            yield from _lone_devices(side, other)
            yield from _lone_probes(side, other)
            yield from _lone_listings(side, other)


def probed_libraries(fingerprint: Fingerprint) -> set[str]:
    return {library_of(probe) for probe in fingerprint.results.get("cpu", {})}


def _lone_devices(side: Side, other: Side) -> Iterator[Finding]:
    others = other.fingerprint.results
    for device in side.fingerprint.results:
        if others and device not in others:
            has_kin = device_type(device) in map(device_type, others)
            compared = "it was compared with another of its type" if has_kin else "only its golden models were compared"
            yield Finding(
                "not-measured", "warning", device, f"only {side.name} has this device; {compared}", device=device
            )


def _lone_probes(side: Side, other: Side) -> Iterator[Finding]:
    own, others = side.fingerprint.results.get("cpu", {}), other.fingerprint.results.get("cpu", {})
    lone = Counter(library_of(probe) for probe in own.keys() - others.keys() if not own[probe].died)
    for library, count in sorted(lone.items()):
        failed_import = others.get(f"{library}.import")
        if not (failed_import and failed_import.died):
            message = (
                f"{count} {'probe' if count == 1 else 'probes'} ran only "
                f"on {side.name}: {_why_not(library, side, other)}"
            )
            yield Finding("not-measured", "warning", side.fingerprint.package_of(library), message)


def _lone_listings(side: Side, other: Side) -> Iterator[Finding]:
    """Between two lists, yield what only one has. It is not called absent, since the other may be cut short."""
    if all(each.fingerprint.depth == "pasted" and not each.fingerprint.torch_built for each in (side, other)):
        for name, package in side.fingerprint.packages.items():
            if package.version and name not in other.fingerprint.packages:
                yield Finding("not-measured", "note", name, f"{package.version} is listed only in {side.name}")


def _why_not(library: str, side: Side, other: Side) -> str:
    fingerprint = other.fingerprint
    if not fingerprint.results:
        return f"{other.name} holds no results"
    if library == "user":
        return f"{other.name} was taken without them"
    if (
        library != "python"
        and library not in probed_libraries(fingerprint)
        and fingerprint.package_of(library) not in fingerprint.packages
    ):
        return f"it is not installed on {other.name}"
    if fingerprint.only != side.fingerprint.only and fingerprint.only:
        return f"{other.name} was taken with --only"
    if fingerprint.depth == "lock":
        return f"{other.name} does not hold them"
    if fingerprint.depth != side.fingerprint.depth:
        return f"{other.name} was taken without --deep"
    return f"{other.name} lacks them; was it taken by the same version of envaudit?"
