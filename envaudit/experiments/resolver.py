"""Asks uv what else must move when some packages do.

uv is shown a folder with nothing but each package's metadata, and plans an install into it. So it
keeps whatever can stay, needs no index for that, and never touches the environment.
"""

import json
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from functools import cached_property
from importlib.metadata import Distribution, distributions
from pathlib import Path

import msgspec
from packaging.requirements import InvalidRequirement, Requirement

from ..common.names import normalise
from ..errors import NoSuchRelease
from ..installer import checked_word, uv
from ..versions import parsed
from .hybrids import Hybrids
from .mixes import Mix, Swaps, swapped, swaps_between

_SEARCH_PATH = "import json, sys; print(json.dumps(sys.path[1:]))"


class _Change(msgspec.Struct):
    name: str
    version: str
    action: str


class _Plan(msgspec.Struct):
    changes: list[_Change]


class Resolver:
    def __init__(self, hybrids: Hybrids) -> None:
        self.hybrids = hybrids

    def upgraded(self, requirements: Sequence[str]) -> Mix:
        """Return the installed mix with the latest releases that fit. Raise NoSuchRelease if none.

        A package that forbids them is upgraded too. If it cannot be, it stays, as it does with pip.
        """
        installed = self.hybrids.installed
        upgrades = [f"--upgrade-package={Requirement(each).name}" for each in requirements]
        try:
            return self._planned(installed, [*requirements, *_resolvable(installed)], upgrades)
        except NoSuchRelease:
            return self._planned(installed, requirements, upgrades)

    def with_swaps(self, start: Mix, swaps: Swaps, lowest: bool = False) -> Mix:
        """Return a mix with those swaps and whatever they need, or with them alone if none fits.

        What must move gets the latest release that fits, or the `lowest`.
        """
        options = ["--resolution=lowest"] if lowest else []
        asked = [name for name in _resolvable(start) if name not in swaps]
        asked += [_pin(name, version) for name, version in swaps.items() if version]
        absent = [name for name, version in swaps.items() if not version]
        kept = {name: version for name, version in start.items() if name not in absent}
        try:
            return swapped(self._planned(kept, asked, options, absent, start), swaps)
        except NoSuchRelease:
            return swapped(start, swaps)  # a test of whether it imports has the last word

    def moved(self, start: Mix, names: Iterable[str], end: Swaps) -> Mix:
        """Return a mix with those packages as `end` has them, like each that must move along."""
        swaps = {name: end[name] for name in names}
        while True:
            mix = self.with_swaps(start, swaps)
            along = (swaps_between(start, mix).keys() & end.keys()) - swaps.keys()
            if not along:
                return mix
            swaps |= {name: end[name] for name in along}

    def requires(self, name: str, version: str) -> set[str]:
        """Return the packages that a release needs, with any extra."""
        return {normalise(each.name) for each in self._requirements(name, version)}

    def _planned(
        self,
        mix: Mix,
        asked: Sequence[str],
        options: Sequence[str],
        forbidden: Sequence[str] = (),
        as_it_was: Mix | None = None,
    ) -> Mix:
        hybrids = self.hybrids
        with tempfile.TemporaryDirectory(dir=hybrids.folder) as folder:
            self._describe(mix, as_it_was or mix, Path(folder))
            constraints = Path(folder, "constraints.txt")
            constraints.write_text("".join(f"{checked_word(name)}<0\n" for name in forbidden))
            words = ["--python", hybrids.python, "--target", folder, "--only-binary=:all:"]
            words += ["--dry-run", "--output-format=json", *options, *hybrids.index_options]
            words += ["--constraints", constraints.as_uri(), "--requirements", "-"]
            output = uv("pip", "install", *words, stdin="\n".join(asked))
        changes = msgspec.json.decode(output, type=_Plan).changes if output.strip() else []
        new = {each.name: each.version for each in changes if each.action == "installed"}
        return swapped(mix, new)

    def _describe(self, mix: Mix, as_it_was: Mix, folder: Path) -> None:
        """Write the metadata of a mix, and of the packages that no mix can swap."""
        fixed = {}
        for name, package in self.hybrids.base.packages.items():
            if name in self._installed and name not in self.hybrids.installed:
                fixed[name] = package.version
        for name in _resolvable({**fixed, **mix}):
            version = mix.get(name) or fixed[name]
            lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
            for requirement in self._requirements(name, version) if name in mix else ():
                # What the environment already does without must not make anything move.
                if "extra" in str(requirement.marker) or _is_met(requirement, as_it_was):
                    lines.append(f"Requires-Dist: {requirement}")
            info = folder / f"{name.replace('-', '_')}-{version}.dist-info"
            info.mkdir()
            (info / "METADATA").write_text("\n".join(lines) + "\n", encoding="utf-8")

    def _requirements(self, name: str, version: str) -> list[Requirement]:
        found = self._installed.get(name)
        if version != self.hybrids.installed.get(name):
            overlay = self.hybrids.overlay(name, version)
            found = next(iter(distributions(path=[str(overlay)])), None) if overlay else None
        requirements = []
        for line in (found.requires or ()) if found else ():
            try:
                requirements.append(Requirement(line))
            except InvalidRequirement:
                continue  # the test of whether a mix imports stands in for it
        return requirements

    @cached_property
    def _installed(self) -> dict[str, Distribution]:
        output = subprocess.check_output([self.hybrids.python, "-c", _SEARCH_PATH])
        found: dict[str, Distribution] = {}
        for each in distributions(path=json.loads(output.splitlines()[-1])):
            found.setdefault(normalise(each.name or ""), each)
        return found


def _resolvable(mix: Mix) -> list[str]:
    return [checked_word(name) for name, version in mix.items() if parsed(version)]


def _pin(name: str, version: str) -> str:
    return f"{checked_word(name)}==={checked_word(version)}"


def _is_met(requirement: Requirement, mix: Mix) -> bool:
    version = mix.get(normalise(requirement.name), "")
    if requirement.url or not parsed(version):
        return False
    return requirement.specifier.contains(version, prereleases=True)
