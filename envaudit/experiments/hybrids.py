"""The bad environment with some packages swapped. Overlays on PYTHONPATH leave it unchanged."""

import os
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..addresses import without_secrets
from ..errors import InstallError, NoSuchRelease
from ..fingerprint import Fingerprint
from ..installer import checked_word, uv

Swaps = Mapping[str, str | None]  # the version to use for each package, or None to do without it
_UV_VARIABLES = {
    "UV_DEFAULT_INDEX": "--index-url",
    "UV_INDEX_URL": "--index-url",
    "UV_FIND_LINKS": "--find-links",
}
_IMPORT_EACH = """
import importlib.util, sys
for module in filter(importlib.util.find_spec, sys.argv[1:]):
    __import__(module)
"""


class Hybrids:
    def __init__(
        self, python: str, bad: Fingerprint, folder: Path, index_options: Sequence[str]
    ) -> None:
        self.python, self.bad, self.folder, self.index_options = python, bad, folder, index_options
        self._overlays: dict[tuple[str, str], Path | None] = {}
        self._listings: dict[str, subprocess.Popen[str]] = {}
        self._releases: dict[str, list[str]] = {}

    def variables(self, swaps: Swaps) -> dict[str, str] | None:
        """Return the variables that make a hybrid, or None if a release has no wheel."""
        folders, hidden = [], []
        for name, version in swaps.items():
            if version is None:
                hidden += [name, *self.bad.modules_of(name)]
            elif overlay := self.overlay(name, version):
                folders.append(str(overlay))
            else:
                return None
        if hidden:
            folders.insert(0, str(Path(__file__).with_name("hiding")))
        return dict(os.environ) | {
            "PYTHONPATH": os.pathsep.join(filter(None, [*folders, os.environ.get("PYTHONPATH")])),
            "PATH": os.pathsep.join([os.path.dirname(self.python), os.environ.get("PATH", "")]),
            "ENVAUDIT_HIDDEN": " ".join(hidden),
        }

    def overlay(self, name: str, version: str) -> Path | None:
        """Return a folder that holds just that release, or None if it has no wheel."""
        if (name, version) not in self._overlays:
            target = self.folder / f"{checked_word(name)}-{checked_word(version)}"
            options = ["--python", self.python, "--no-deps", "--only-binary=:all:"]
            options += self.index_options
            try:
                uv("pip", "install", *options, "--target", target, f"{name}==={version}")
                self._overlays[name, version] = target
            except NoSuchRelease:
                self._overlays[name, version] = None
        return self._overlays[name, version]

    def imports(self, swaps: Swaps, variables: Mapping[str, str]) -> bool:
        """Return whether each swapped package can be imported in its hybrid."""
        modules = [self.bad.modules_of(name)[0] for name, version in swaps.items() if version]
        if not modules:
            return True
        command = [self.python, "-c", _IMPORT_EACH, *modules]
        return subprocess.run(command, env=variables, capture_output=True).returncode == 0

    def releases(self, name: str) -> list[str]:
        """Return a package's releases, those without a wheel too."""
        if name not in self._releases:
            self.start_listing(name)
            output = self._listings[name].communicate()[0]
            del self._listings[name]
            listed = re.search(r"^Available versions: (.*)", output, re.MULTILINE)
            if listed is None:
                reason = without_secrets(output.strip())[-300:]
                raise InstallError(f"cannot list the releases of {name}: {reason}")
            self._releases[name] = listed[1].split(", ")
        return self._releases[name]

    def start_listing(self, name: str) -> None:
        """Ask the index for a package's releases, without waiting. Only pip can list them."""
        if name in self._listings or name in self._releases:
            return
        options = ["--disable-pip-version-check"]
        options.append(f"--python-version={checked_word(self.bad.python.version)}")
        for variable, option in _UV_VARIABLES.items():
            if variable in os.environ:
                options.append(f"{option}={os.environ[variable]}")
        options += self.index_options
        self._listings[name] = subprocess.Popen(
            [sys.executable, "-I", "-m", "pip", "index", "versions", checked_word(name), *options],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
