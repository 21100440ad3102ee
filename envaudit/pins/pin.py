"""What a file says of one package, and the platform that decides which entries hold."""

import re
from dataclasses import dataclass, field

from packaging.markers import Marker
from packaging.specifiers import SpecifierSet

from .. import versions
from ..common.names import normalise
from ..fingerprint import Fingerprint

_SYS_PLATFORMS = {"Windows": "win32"}
_MAIN_GROUPS = frozenset({"default", "main"})
_QUOTED = re.compile(r"""['"]([\w.-]+)['"]""")


@dataclass
class Pin:
    ranges: list[str] = field(default_factory=list)  # any will do; two extras may each have one
    is_required: bool = False  # as opposed to being in a development group or an extra
    is_the_users: bool = False  # it is the project itself, whose version says nothing

    def __str__(self) -> str:
        return " or ".join(each.lstrip("=") or "any version" for each in self.ranges)

    @property
    def version(self) -> str:
        """The one version that it names, or ""."""
        exact = re.fullmatch(r"===?([^,*]+)", self.ranges[0]) if len(self.ranges) == 1 else None
        return exact[1] if exact else ""

    def admits(self, version: str) -> bool:
        if "" in self.ranges or version == self.version:
            return True
        if versions.parsed(version) is None:
            return False
        return any(SpecifierSet(each).contains(version, prereleases=True) for each in self.ranges)


class Pins(dict[str, Pin]):
    """By each package's normalised name."""

    def add(self, name: str, allowed: str, is_required: bool, is_the_users: bool = False) -> None:
        pin = self.setdefault(normalise(name), Pin())
        if allowed not in pin.ranges:
            pin.ranges.append(allowed)
        pin.is_required = pin.is_required or is_required
        pin.is_the_users = pin.is_the_users or is_the_users


def exactly(version: str) -> str:
    """Return the range that holds just that version. It holds any, if none is given."""
    if not version:
        return ""
    return f"=={version}" if versions.parsed(version) else f"==={version}"


class Platform:
    """Evaluates the markers of a lock file for the machine that a fingerprint describes."""

    def __init__(self, machine: Fingerprint) -> None:
        system, python = machine.system, machine.python
        self._variables: dict[str, str | frozenset[str]] = {
            "os_name": "nt" if system.os == "Windows" else "posix",
            "sys_platform": _SYS_PLATFORMS.get(system.os, system.os.lower()),
            "platform_system": system.os,
            "platform_machine": system.machine,
            "python_version": ".".join(python.version.split(".")[:2]),
            "python_full_version": python.version,
            "implementation_name": python.implementation.lower(),
            "implementation_version": python.version,
            "platform_python_implementation": python.implementation,
        }

    def requires(self, marker: str | None) -> bool:
        """Return whether a marker holds with no extra and no development group."""
        return not marker or self._holds(marker, "")

    def allows(self, marker: str | None) -> bool:
        """Return whether a marker holds with any one extra or group, or with none."""
        if not marker:
            return True
        names_a_choice = "extra" in marker or "dependency_groups" in marker
        choices = _QUOTED.findall(marker) if names_a_choice else []
        return any(self._holds(marker, choice) for choice in ["", *choices])

    def _holds(self, marker: str, choice: str) -> bool:
        chosen = frozenset(filter(None, [choice]))
        variables = self._variables.copy()
        variables.update(extra=choice, extras=chosen, dependency_groups=chosen | _MAIN_GROUPS)
        return Marker(marker).evaluate(variables, context="lock_file")
