"""Lists a package's releases. Only pip can."""

import os
import re
import subprocess
import sys

from ..addresses import without_secrets
from ..errors import InstallError
from ..installer import checked_word
from ..versions import parsed
from .hybrids import Hybrids

_UV_VARIABLES = {
    "UV_DEFAULT_INDEX": "--index-url",
    "UV_INDEX_URL": "--index-url",
    "UV_FIND_LINKS": "--find-links",
}


class Releases:
    def __init__(self, hybrids: Hybrids) -> None:
        self._hybrids = hybrids
        self._listings: dict[str, subprocess.Popen[str]] = {}
        self._listed: dict[str, str] = {}  # what pip has printed

    def between(self, name: str, good: str | None, bad: str | None) -> list[str]:
        """Return those after the good one and before the bad one, which may be the older."""
        start, end = parsed(good or ""), parsed(bad or "")
        if start is None or end is None:
            return []
        inside = {}
        for release in self._all(name):
            version = parsed(release)  # some very old releases are no versions at all
            if version and min(start, end) < version < max(start, end):
                inside[version] = release
        return [inside[version] for version in sorted(inside, reverse=end < start)]

    def start_listing(self, name: str) -> None:
        """Ask the index, without waiting for the answer."""
        if name in self._listings:
            return
        options = ["--disable-pip-version-check"]
        options.append(f"--python-version={checked_word(self._hybrids.base.python.version)}")
        for variable, option in _UV_VARIABLES.items():
            if variable in os.environ:
                options.append(f"{option}={os.environ[variable]}")
        options += self._hybrids.index_options
        self._listings[name] = subprocess.Popen(
            [sys.executable, "-I", "-m", "pip", "index", "versions", checked_word(name), *options],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def _all(self, name: str) -> list[str]:
        """Those without a wheel are among them."""
        if name not in self._listed:
            self.start_listing(name)
            self._listed[name] = self._listings[name].communicate()[0]
        listed = re.search(r"^Available versions: (.*)", self._listed[name], re.MULTILINE)
        if listed is None:
            reason = without_secrets(self._listed[name].strip())[-300:]
            raise InstallError(f"its releases cannot be listed: {reason}")
        return listed[1].split(", ")
