"""Has each Python that the script starts as a program be recorded too, as torchrun's ranks are.

Such a program gets a folder in front of its PYTHONPATH, whose sitecustomize starts the recorder.
"""

from __future__ import annotations

import os
from functools import partial
from typing import Any, Callable

from ..tracing.patching import ImportWatcher, wrap
from .journal import Journal, Options

_POSITION_OF_ENV = 11  # among the arguments of Popen.__init__
# It may be run by any Python, and after the recording has ended.
_SITECUSTOMIZE = """
import os, sys
payload = os.path.join(os.path.dirname(os.path.dirname(__file__)), "payload")
if sys.version_info >= (3, 7) and os.path.exists(payload):
    with open(payload) as stream:
        exec(eval(stream.readline()), {"stream": stream, "entry": "recording.in_a_program"})
"""


def prepare(options: Options) -> None:
    """Write the folder that programs get in front of their PYTHONPATH."""
    os.mkdir(hook_folder(options))
    with open(os.path.join(hook_folder(options), "sitecustomize.py"), "w") as file:
        file.write(_SITECUSTOMIZE)


def follow_programs(imports: ImportWatcher, journal: Journal) -> None:
    hook = hook_folder(journal.options)
    popen = partial(_popen, hook)
    imports.after("subprocess", lambda subprocess: wrap(subprocess.Popen, "__init__", popen))
    inheriting = partial(_with_the_hook_inherited, hook)
    wrap(os, "system", inheriting)
    # The server imports the script before it forks any worker. Since 3.14 it is Linux's default.
    imports.after(
        "multiprocessing.forkserver",
        lambda module: wrap(module.ForkServer, "ensure_running", inheriting),
    )


def hook_folder(options: Options) -> str:
    return os.path.join(options.folder, "hook")


def _with_hook(hook: str, pythonpath: str | None) -> str:
    return hook + os.pathsep + pythonpath if pythonpath else hook


def _popen(hook: str, original: Callable[..., None], *arguments: Any, **options: Any) -> None:
    if len(arguments) <= _POSITION_OF_ENV:
        given = os.environ if options.get("env") is None else options["env"]
        variables = {os.fsdecode(name): os.fsdecode(value) for name, value in given.items()}
        options["env"] = {**variables, "PYTHONPATH": _with_hook(hook, variables.get("PYTHONPATH"))}
    original(*arguments, **options)


def _with_the_hook_inherited(
    hook: str, original: Callable[..., Any], *arguments: Any, **options: Any
) -> Any:
    before = os.environ.get("PYTHONPATH")
    os.environ["PYTHONPATH"] = _with_hook(hook, before)
    try:
        return original(*arguments, **options)
    finally:
        if before is None:
            os.environ.pop("PYTHONPATH", None)
        else:
            os.environ["PYTHONPATH"] = before
