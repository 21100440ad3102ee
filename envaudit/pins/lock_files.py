"""The pins of uv's, Poetry's and the standard lock file, each given as parsed TOML."""

from collections.abc import Callable, Iterator
from typing import Any

from .pin import Pins, Platform, exactly

Table = dict[str, Any]
_LOCAL_SOURCES = ("editable", "virtual", "directory")


def pylock_pins(document: Table, platform: Platform) -> Pins:
    pins = Pins()
    for package in document.get("packages", []):
        marker, is_local = package.get("marker"), "directory" in package
        if platform.allows(marker):
            is_required = platform.requires(marker) and not is_local
            pins.add(package["name"], exactly(package.get("version", "")), is_required, is_local)
    return pins


def poetry_pins(document: Table, platform: Platform) -> Pins:
    """Before Poetry 2 a lock does not say where a package is needed, so none is then required."""
    pins = Pins()
    for package in document["package"]:
        groups, markers = package.get("groups", []), package.get("markers")
        if not isinstance(markers, dict):
            markers = dict.fromkeys(groups or ["any"], markers)
        if any(platform.allows(markers.get(group)) for group in groups or markers):
            is_local = package.get("source", {}).get("type") == "directory"
            is_main = "main" in groups and not package.get("optional") and not is_local
            is_required = is_main and platform.requires(markers.get("main"))
            pins.add(package["name"], exactly(package["version"]), is_required, is_local)
    return pins


def uv_pins(document: Table, platform: Platform) -> Pins:
    """uv's lock is a graph for every platform, which is walked from the project."""
    packages: list[Table] = document["package"]
    local = [each for each in packages if _folder_of(each)]
    optional = [edge for each in local for edge in _every_edge_of(each)]
    required = []
    for project in local:
        if _folder_of(project) == ".":
            required += project.get("dependencies", [])
    manifest = document.get("manifest", {})
    for group in manifest.get("dependency-groups", {}).values():
        optional += group
    if not local:  # as for a single script
        optional = [{"name": each["name"], "version": each.get("version")} for each in packages]

    pins = Pins()
    for package in local:
        pins.add(package["name"], "", is_required=False, is_the_users=True)
    walks = (required, platform.requires, True), (optional, platform.allows, False)
    for edges, holds, is_required in walks:
        for package in _reached(packages, edges, holds):
            if not _folder_of(package):
                pins.add(package["name"], exactly(package.get("version", "")), is_required)
    return pins


def _folder_of(package: Table) -> str:
    source = package.get("source", {})
    return next((str(source[kind]) for kind in _LOCAL_SOURCES if kind in source), "")


def _every_edge_of(package: Table) -> Iterator[Table]:
    yield from package.get("dependencies", [])
    for kind in ("optional-dependencies", "dev-dependencies"):
        for edges in package.get(kind, {}).values():
            yield from edges


def _reached(
    packages: list[Table], edges: list[Table], holds: Callable[[str | None], bool]
) -> Iterator[Table]:
    """Yield each package that those edges lead to, along edges whose markers hold."""
    by_name: dict[str, list[Table]] = {}
    for package in packages:
        by_name.setdefault(package["name"], []).append(package)
    waiting, visited = list(edges), set()
    while waiting:
        edge = waiting.pop()
        key = edge["name"], edge.get("version"), *edge.get("extra", [])
        if key in visited or not holds(edge.get("marker")):
            continue
        visited.add(key)
        for package in by_name[edge["name"]]:
            # An edge names a version only if the lock has several.
            if edge.get("version") in (None, package.get("version")):
                yield package
                waiting += package.get("dependencies", [])
                for extra in edge.get("extra", []):
                    waiting += package.get("optional-dependencies", {}).get(extra, [])
