"""What was measured on one side only, or on neither. What was not measured is never equal."""

from collections import Counter
from collections.abc import Iterator

from ..common.libraries import PROBED_PACKAGES, USER
from ..common.names import device_type
from ..findings import Finding, unverified
from ..fingerprint import Fingerprint
from .facts import Changes
from .results import ResultComparison, Side

# These compute without a probed library.
_ENGINES = ("polars", "duckdb", "pyarrow")
# Any tool may read YAML, so needing that is no sign of computing.
_NUMERICAL_PACKAGES = PROBED_PACKAGES.keys() - {"pyyaml", "python"}
MEASURE_IT = "measure it with `envaudit record`, or with a probe of your own that calls it"


def gaps_in_coverage(results: ResultComparison, changes: Changes) -> Iterator[Finding]:
    """Yield a finding for each device, library or run that could not be compared."""
    a, b = results.a, results.b
    for side, other in ((a, b), (b, a)):
        if other.fingerprint.failure:
            yield unverified(other.name, f"not measured: {other.fingerprint.failure}")
            continue
        yield from _lone_devices(side, other)
        yield from _lone_probes(side, other, results)
        yield from _lone_listings(side, other)
        if side.fingerprint.recording and not other.fingerprint.recording:
            message = f"only {side.name} holds a recording of it"
            yield Finding("not-measured", side.fingerprint.recording.name, message)
    if results.compared:
        for name in sorted(unmeasured_packages(a.fingerprint) | unmeasured_packages(b.fingerprint)):
            change = changes.packages.get(name)
            if change and change.is_other_release:
                yield unverified(name, f"{change}, and nothing of it was run", MEASURE_IT)


def unmeasured_packages(side: Fingerprint) -> set[str]:
    """Return the installed packages that compute, and that neither a probe nor a recording ran."""
    observations = [each for each in side.observations() if each.kind != "import"]
    if side.recording:
        observations += side.recording.events
    libraries = {observation.library for observation in observations}
    unmeasured = _computing_packages(side) - set(map(side.package_of, libraries))
    if side.user_probes and USER in side.libraries:
        unmeasured -= side.packages_with(side.libraries[USER].imports)
    if side.recording and side.recording.trace and side.recording.trace.passes:
        return set()  # the run has measured whatever matters to it
    if side.recording:  # what the script does not load cannot matter to it
        unmeasured &= side.packages_with(side.recording.imports)
    return unmeasured


def _computing_packages(side: Fingerprint) -> set[str]:
    probed = side.packages.keys() & PROBED_PACKAGES.keys()
    computing = set()
    for name, package in side.packages.items():
        if name in _ENGINES or not _NUMERICAL_PACKAGES.isdisjoint(package.requires):
            computing.add(name)
    # A probed library's results speak for what it merely depends on.
    return probed | (computing - side.required_by(probed))


def _lone_devices(side: Side, other: Side) -> Iterator[Finding]:
    others = other.fingerprint.results
    for device in side.fingerprint.results:
        if not others or device in others:
            continue
        if device_type(device) in map(device_type, others):
            instead = "it was compared with another of its type"
        else:
            instead = "only its golden models were compared"
        message = f"only {side.name} has this device; {instead}"
        yield Finding("not-measured", device, message, device=device)


def _lone_probes(side: Side, other: Side, results: ResultComparison) -> Iterator[Finding]:
    own, others = (each.fingerprint.results.get("cpu", {}) for each in (side, other))
    lone = [own[probe] for probe in own.keys() - others.keys()]
    counts = Counter(result.library for result in lone if not result.died)
    not_imported = {each.library for each in others.values() if each.kind == "import" and each.died}
    compared = {result.library for result in results.compared.values()}
    for library in sorted(counts.keys() - not_imported):
        probes = "1 probe" if counts[library] == 1 else f"{counts[library]} probes"
        message = f"{probes} ran only on {side.name}: {_why_not(library, side, other)}"
        finding = Finding("not-measured", side.fingerprint.package_of(library), message)
        if library not in (USER, "python") and _neither_run_loaded(finding.subject, side, other):
            yield finding.given("as expected")
        elif library == "torch" and library not in compared:
            yield finding.given("leaves doubt")
        else:
            yield finding


def _neither_run_loaded(package: str, *sides: Side) -> bool:
    """Return whether both sides recorded a script to its end, and it did without the package."""
    for _, fingerprint in sides:
        run = fingerprint.recording
        if not run or run.ending != "finished" or package in fingerprint.packages_with(run.imports):
            return False
    return True


def _lone_listings(side: Side, other: Side) -> Iterator[Finding]:
    """Between two lists, yield what only one has. The other may merely be cut short."""
    if _is_a_list(side.fingerprint) and _is_a_list(other.fingerprint):
        for name, package in side.fingerprint.packages.items():
            if package.version and name not in other.fingerprint.packages:
                message = f"{package.version} is listed only in {side.name}"
                yield Finding("not-measured", name, message).given("as expected")


def _is_a_list(fingerprint: Fingerprint) -> bool:
    return fingerprint.depth == "pasted" and not fingerprint.torch_built


def _why_not(library: str, side: Side, other: Side) -> str:
    fingerprint = other.fingerprint
    if not fingerprint.results:
        return f"{other.name} holds no results"
    if library == USER:
        return f"{other.name} was taken without them"
    is_listed = library == "python" or fingerprint.package_of(library) in fingerprint.packages
    if not is_listed and all(each.library != library for each in fingerprint.observations()):
        return f"it is not installed on {other.name}"
    if fingerprint.only and fingerprint.only != side.fingerprint.only:
        return f"{other.name} was taken with --only"
    if fingerprint.depth == "lock":
        return f"{other.name} does not hold them"
    if fingerprint.depth != side.fingerprint.depth:
        return f"{other.name} was taken without --deep"
    return f"{other.name} lacks them; was it taken by the same version of envaudit?"
