"""An environment with some packages swapped. Overlays on PYTHONPATH leave it unchanged."""

import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from ..capture.processes import Descendants
from ..errors import NoSuchRelease
from ..fingerprint import Fingerprint
from ..installer import checked_word, uv
from .mixes import Mix, mix_of, swaps_between

_IMPORT_EACH = """
import importlib.util, sys
for module in filter(importlib.util.find_spec, sys.argv[1:]):
    __import__(module)
"""


@contextmanager
def hybrids_of(python: str, base: Fingerprint, index_options: Sequence[str]) -> Iterator["Hybrids"]:
    """Afterwards no overlay and no process is left. `base` describes what `python` has."""
    with tempfile.TemporaryDirectory(prefix="envaudit-hybrids-") as folder, Descendants():
        yield Hybrids(python, base, Path(folder), index_options)


class Hybrids:
    def __init__(
        self, python: str, base: Fingerprint, folder: Path, index_options: Sequence[str]
    ) -> None:
        self.python, self.base, self.folder = python, base, folder
        self.index_options = index_options
        self.installed = mix_of(base)
        self.overlay = cache(self._overlay)

    def without_wheels(self, mix: Mix) -> list[str]:
        """Install what a mix needs, side by side, and return each package that has no wheel."""
        swaps = swaps_between(self.installed, mix)
        names = [name for name in swaps if name in mix]
        with ThreadPoolExecutor(8) as pool:
            overlays = pool.map(lambda name: self.overlay(name, mix[name]), names)
            return [name for name, overlay in zip(names, overlays, strict=True) if not overlay]

    def variables(self, mix: Mix) -> dict[str, str]:
        """Return the variables under which the interpreter has a mix, all of which has wheels."""
        folders, hidden = [], []
        for name, version in swaps_between(self.installed, mix).items():
            if version:
                folders.append(str(self.overlay(name, version)))
            else:
                hidden += [name, *self.base.modules_of(name)]
        if hidden:
            folders.insert(0, str(Path(__file__).with_name("hiding")))
        variables = {**os.environ, "ENVAUDIT_HIDDEN": " ".join(hidden)}
        variables["PATH"] = os.pathsep.join([os.path.dirname(self.python), *os.get_exec_path()])
        if folders:
            folders += filter(None, [os.environ.get("PYTHONPATH")])
            variables["PYTHONPATH"] = os.pathsep.join(folders)
        return variables

    def imports(self, mix: Mix, modules: Iterable[str]) -> bool:
        """Return whether each of these modules that a mix has can be imported there."""
        command = [self.python, "-c", _IMPORT_EACH, *modules]
        done = subprocess.run(
            command, env=self.variables(mix), cwd=self.folder, capture_output=True
        )
        return done.returncode == 0

    def start_compiling(self, mix: Mix) -> None:
        """Import a mix's new packages on the side, so that its first run finds their bytecode."""
        swaps = swaps_between(self.installed, mix)
        modules = [self.base.modules_of(name)[0] for name, version in swaps.items() if version]
        command, nowhere = [self.python, "-c", _IMPORT_EACH, *modules], subprocess.DEVNULL
        self._compiling = subprocess.Popen(  # kept, or Python would warn that it still runs
            command,
            env=self.variables(mix),
            cwd=self.folder,
            stdin=nowhere,
            stdout=nowhere,
            stderr=nowhere,
        )

    def _overlay(self, name: str, version: str) -> Path | None:
        """Return a folder that holds just that release, or None if it has no wheel."""
        # By this name the recorder knows that what it holds is installed, and not the user's.
        target = self.folder / f"{checked_word(name)}-{checked_word(version)}" / "site-packages"
        options = ["--python", self.python, "--no-deps", "--only-binary=:all:", *self.index_options]
        try:
            uv("pip", "install", *options, "--target", target, f"{name}==={version}")
        except NoSuchRelease:
            return None
        return target
