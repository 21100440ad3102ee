"""Has each Python that the script starts as a program keep the originals of the files it changes.

Such a program gets a folder in front of its PYTHONPATH, whose sitecustomize loads this module.
"""

from __future__ import annotations

import os
import sys
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Callable

from .elsewhere import watch_another_process
from .journal import Journal, Options
from .originals import Originals
from .patching import ImportWatcher, wrap
from .writers import WriteWatcher

_POSITION_OF_ENV = 11  # among the arguments of Popen.__init__
# It may be run by any Python, and after the recording has ended.
_SITECUSTOMIZE = """
import os, sys
payload = os.path.join(os.path.dirname(os.path.dirname(__file__)), "payload")
if sys.version_info >= (3, 7) and os.path.exists(payload):
    with open(payload) as stream:
        exec(eval(stream.readline()), {"stream": stream, "entry": "recording.subprocesses"})
"""


def prepare(options: Options) -> None:
    """Write the folder that programs get in front of their PYTHONPATH."""
    os.mkdir(_hook_folder(options))
    with open(os.path.join(_hook_folder(options), "sitecustomize.py"), "w") as file:
        file.write(_SITECUSTOMIZE)


def keep_originals(imports: ImportWatcher, journal: Journal) -> None:
    """Watch the writes of this process, and of the programs that it starts."""
    options = journal.options
    originals = Originals(options.originals, journal.give_up)
    WriteWatcher(originals, options.destination).start(imports)
    hook = _hook_folder(options)
    popen = partial(_popen, hook)
    imports.after("subprocess", lambda subprocess: wrap(subprocess.Popen, "__init__", popen))
    wrap(os, "system", partial(_system, hook))


def main(sources: dict[str, str], options: list[Any]) -> None:
    """Begin in a program that the script started, and leave it no sign of the hook."""
    journal = Journal(Options(*options), loader=0)
    hook = _hook_folder(journal.options)
    sys.path[:] = [entry for entry in sys.path if entry != hook]
    rest = [entry for entry in os.environ.pop("PYTHONPATH").split(os.pathsep) if entry != hook]
    if rest:
        os.environ["PYTHONPATH"] = os.pathsep.join(rest)
    imports = ImportWatcher()
    keep_originals(imports, journal)
    imports.after("torch", lambda torch: watch_another_process(torch, journal))
    ours = sys.modules.pop("sitecustomize")
    if find_spec("sitecustomize"):  # the environment's own, which the hook hid
        import_module("sitecustomize")
    sys.modules.setdefault("sitecustomize", ours)


def _hook_folder(options: Options) -> str:
    return os.path.join(options.folder, "hook")


def _with_hook(hook: str, pythonpath: str | None) -> str:
    return hook + os.pathsep + pythonpath if pythonpath else hook


def _popen(hook: str, original: Callable[..., None], *arguments: Any, **options: Any) -> None:
    if len(arguments) <= _POSITION_OF_ENV:
        given = os.environ if options.get("env") is None else options["env"]
        variables = {os.fsdecode(name): os.fsdecode(value) for name, value in given.items()}
        options["env"] = {**variables, "PYTHONPATH": _with_hook(hook, variables.get("PYTHONPATH"))}
    original(*arguments, **options)


def _system(hook: str, original: Callable[..., int], *arguments: Any, **options: Any) -> int:
    before = os.environ.get("PYTHONPATH")
    os.environ["PYTHONPATH"] = _with_hook(hook, before)
    try:
        return original(*arguments, **options)
    finally:
        if before is None:
            os.environ.pop("PYTHONPATH", None)
        else:
            os.environ["PYTHONPATH"] = before
