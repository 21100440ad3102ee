"""Environments that are not what their package list says."""

from collections.abc import Iterator

from ..findings import Finding, Severity
from ..fingerprint import Fingerprint, Package
from ..inspector.libraries import AUDITED_PACKAGES
from .binaries import binary_faults

_INTRUDERS = {
    "<user-site>": "set PYTHONNOUSERSITE=1, or uninstall the copy in the user site",
    "<PYTHONPATH>": "take that folder off PYTHONPATH",
}


def installation_faults(fingerprint: Fingerprint) -> Iterator[Finding]:
    for number, remark in enumerate(fingerprint.remarks, 1):
        yield Finding("ambiguous", "warning", f"remark {number}", remark)
    for name, package in fingerprint.packages.items():
        yield from _shadowed(name, package, fingerprint)
        if package.source_is_gone:
            yield source_is_gone(name)
        if package.over_conda:
            message = (
                f"{package.installer} installed {name} {package.version} over "
                f"conda's {package.over_conda}, whose files may remain"
            )
            severity: Severity = "error" if name == "torch" else "warning" if name in AUDITED_PACKAGES else "note"
            yield Finding(
                "pip-over-conda", severity, name, message, fix="remove it with both tools, then install it with one"
            )
    for name, files in fingerprint.files.items():
        if files.damaged:
            rest = files.damaged - len(files.examples)
            message = ", ".join(files.examples) + (f", and {rest} more" if rest else "")
            yield Finding("modified", _severity(name), name, message, fix=f"reinstall {name}")
        if files.hidden_by:
            message = f"Python imports {', '.join(files.hidden_by)}, which no package installed, in place of its own"
            yield Finding("shadowed", _severity(name), name, message, fix="remove that from site-packages")
    yield from binary_faults(fingerprint)


def source_is_gone(name: str) -> Finding:
    message = "it is installed as editable, and its source is gone"
    return Finding("modified", _severity(name), name, message, fix=f"put the source back, or reinstall {name}")


def _severity(package: str) -> Severity:
    return "error" if package in AUDITED_PACKAGES or package.startswith(("nvidia-", "libtorch")) else "warning"


def _shadowed(name: str, package: Package, fingerprint: Fingerprint) -> Iterator[Finding]:
    source = package.imports_from or package.location
    fix = next(
        (fix for label, fix in _INTRUDERS.items() if source.startswith(label)),
        f"uninstall every copy of {name}, then install one",
    )
    # An environment that overrides its base interpreter's copy is working as meant.
    hidden = [
        f"{version} in {location}"
        for version, location in package.hides
        if location == package.location or (location.startswith("<env>") and not source.startswith("<env>"))
    ]
    is_isolated = fingerprint.python.environment in ("conda", "venv")
    if package.imports_from and package.installer != "editable":
        message = f"{name} {package.version} is installed in {package.location}, but imports from {source}"
        yield Finding("shadowed", _severity(name), name, message, fix=fix)
    elif hidden and not package.over_conda:
        # Without an environment, the user site is where packages are meant to go.
        severity = _severity(name) if is_isolated or not source.startswith("<user-site>") else "note"
        yield Finding(
            "shadowed", severity, name, f"{name} {package.version} in {source} hides {', '.join(hidden)}", fix=fix
        )
    elif is_isolated and name in AUDITED_PACKAGES and source.startswith("<user-site>"):
        yield Finding(
            "shadowed", "warning", name, f"{name} comes from the user site and not from this environment", fix=fix
        )
