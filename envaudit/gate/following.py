"""What changes in a check when the lock leaves the versions to another file."""

from collections.abc import Iterator

from msgspec.structs import replace

from ..compare.coverage import unmeasured_packages
from ..compare.facts import Changes
from ..findings import Finding, unverified
from ..fingerprint import Fingerprint, Observation
from ..pins import PinFile, Pins
from .policy import Policy

_TRY_IT = "test it with `envaudit try --from envaudit.lock -- WORKLOAD`, then run `envaudit lock`"


class Following:
    """A followed file, as it bears on one machine. With no file, it changes nothing."""

    def __init__(self, file: PinFile | None, live: Fingerprint) -> None:
        self.file, self.live = file, live
        self.pins = file.pins_for(live) if file and live.python.version else Pins()

    def without_the_absent(self, locked: Fingerprint) -> Fingerprint:
        """Return what still applies of a lock. The file says which packages must be there."""
        if not self.file:
            return locked
        absent = locked.packages.keys() - self.live.packages.keys()

        def applies(result: Observation) -> bool:
            names = {side.package_of(result.library) for side in (locked, self.live)}
            return names.isdisjoint(absent) or not names.isdisjoint(self.live.packages)

        results = {}
        for device, own in locked.results.items():
            results[device] = {probe: result for probe, result in own.items() if applies(result)}
        packages = {name: each for name, each in locked.packages.items() if name not in absent}
        return replace(locked, packages=packages, results=results)

    def settles(self, finding: Finding) -> bool:
        """Return whether a difference from the lock is for the file to judge."""
        if finding.code == "build":
            return self._is_the_users(finding.subject)
        is_left_to_it = finding.subject in self.pins or self._is_the_users(finding.subject)
        return finding.code == "version" and is_left_to_it

    def unmet(self, policy: Policy) -> Iterator[Finding]:
        """Yield an error for each package that is not installed as the file says."""
        if not self.file:
            return
        for name, pin in self.pins.items():
            package = self.live.packages.get(name)
            if package is None:
                is_met = not pin.is_required
            else:
                is_exempt = name in policy.versions or self._is_the_users(name)
                is_met = is_exempt or pin.admits(package.version)
            if not is_met:
                found = f"{package.version} is installed" if package else "it is not installed"
                message = f"{found}, and {self.file.name} has {pin}"
                fix = f"install what {self.file.name} lists, or change it there"
                finding = Finding("version", name, message, fix=fix, facts=(found, str(pin)))
                yield finding.given("locked")

    def unmeasured(self, locked: Fingerprint) -> Iterator[Finding]:
        """Yield a doubt for each library that computes, has changed, and was not measured."""
        if not self.pins:
            return
        changes = Changes(locked, self.live).packages
        for name in sorted(unmeasured_packages(self.live) & changes.keys() & self.pins.keys()):
            if changes[name].is_other_release and not self._is_the_users(name):
                yield unverified(name, f"{changes[name]}, and nothing of it was run", _TRY_IT)

    def _is_the_users(self, name: str) -> bool:
        package, pin = self.live.packages.get(name), self.pins.get(name)
        is_editable = package is not None and package.installer == "editable"
        if pin:
            return pin.is_the_users
        return bool(self.file) and is_editable
