"""Environments that are not what their package list says."""

from collections.abc import Iterator

from ..common.libraries import PROBED_PACKAGES
from ..findings import Finding
from ..fingerprint import Fingerprint, Package
from ..fingerprint.record import Files
from .binaries import binary_faults

_USER_SITE = "<user-site>"


def installation_faults(fingerprint: Fingerprint) -> Iterator[Finding]:
    for number, remark in enumerate(fingerprint.remarks, 1):
        yield Finding("ambiguous", f"remark {number}", remark, facts=(remark,))
    for name, package in fingerprint.packages.items():
        yield from _shadowed(name, package, fingerprint)
        if package.source_is_gone:
            yield source_is_gone(name)
        if package.over_conda:
            yield _over_conda(name, package)
    for name, files in fingerprint.files.items():
        yield from _damaged(name, files)
    yield from binary_faults(fingerprint)


def source_is_gone(name: str) -> Finding:
    message = "it is installed as editable, and its source is gone"
    fix = f"put the source back, or reinstall {name}"
    return _fault("modified", name, message, fix, "no source")


def _fault(code: str, name: str, message: str, fix: str, *facts: str) -> Finding:
    finding = Finding(code, name, message, fix=fix, facts=facts)
    if name in PROBED_PACKAGES or name.startswith(("nvidia-", "libtorch")):
        return finding.given("in a probed library")
    return finding


def _over_conda(name: str, package: Package) -> Finding:
    message = (
        f"{package.installer} installed {name} {package.version} over "
        f"conda's {package.over_conda}, whose files may remain"
    )
    fix = "remove it with both tools, then install it with one"
    finding = _fault("pip-over-conda", name, message, fix, package.over_conda)
    return finding.given("in torch") if name == "torch" else finding


def _damaged(name: str, files: Files) -> Iterator[Finding]:
    if files.damaged:
        message = ", ".join(files.examples)
        if files.damaged > len(files.examples):
            message += f", and {files.damaged - len(files.examples)} more"
        facts = str(files.damaged), files.outside
        yield _fault("modified", name, message, f"reinstall {name}", *facts)
    if files.hidden_by:
        strays = ", ".join(files.hidden_by)
        message = f"Python imports {strays}, which no package installed, in place of its own"
        yield _fault("shadowed", name, message, "remove that from site-packages", *files.hidden_by)


def _shadowed(name: str, package: Package, fingerprint: Fingerprint) -> Iterator[Finding]:
    source = package.imports_from or package.location
    is_from_the_user_site = source.startswith(_USER_SITE)
    if is_from_the_user_site:
        fix = "set PYTHONNOUSERSITE=1, or uninstall the copy in the user site"
    elif source.startswith("<PYTHONPATH>"):
        fix = "take that folder off PYTHONPATH"
    else:
        fix = f"uninstall every copy of {name}, then install one"
    hidden = _hidden_copies(package, source)
    has_an_environment = fingerprint.python.environment in ("conda", "venv")

    if package.imports_from and package.installer != "editable":
        message = f"{name} {package.version} is installed in {package.location}"
        yield _fault("shadowed", name, f"{message}, but imports from {source}", fix, source)
    elif hidden and not package.over_conda:
        copies = ", ".join(f"{version} in {location}" for version, location in hidden)
        message = f"{name} {package.version} in {source} hides {copies}"
        finding = _fault("shadowed", name, message, fix, source, *map(" ".join, hidden))
        if is_from_the_user_site and not has_an_environment:
            finding = finding.given("in the user site as meant")
        yield finding
    elif has_an_environment and is_from_the_user_site and name in PROBED_PACKAGES:
        message = f"{name} comes from the user site and not from this environment"
        finding = _fault("shadowed", name, message, fix, source)
        yield finding.given("in the user site beside an environment")


def _hidden_copies(package: Package, source: str) -> list[tuple[str, str]]:
    """Return the version and place of each copy that is hidden by mistake.

    An environment that overrides its base interpreter's copy is working as meant.
    """
    hidden = []
    for version, location in package.hides:
        is_overridden = location.startswith("<env>") and not source.startswith("<env>")
        if location == package.location or is_overridden:
            hidden.append((version, location))
    return hidden
