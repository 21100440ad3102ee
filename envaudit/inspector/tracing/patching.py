"""Wraps a library's functions as the script imports it. The order of imports can change results."""

from __future__ import annotations

import functools
import sys
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any, Callable


class ImportWatcher:
    def __init__(self) -> None:
        self._waiting: dict[str, list[Callable[[Any], object]]] = {}
        sys.meta_path.insert(0, self)

    def after(self, name: str, action: Callable[[Any], object]) -> None:
        """Call `action` with the module of that name as soon as it has been imported."""
        if name in sys.modules:
            action(sys.modules[name])
        else:
            self._waiting.setdefault(name, []).append(action)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        actions = self._waiting.pop(name, None)  # taken out while the other finders are asked
        if actions is None:
            return None
        spec = find_spec(name)
        self._waiting[name] = actions  # a look-up need not be followed by an import
        if spec and spec.loader and not isinstance(spec.loader, type):
            execute = spec.loader.exec_module

            def execute_and_act(module: ModuleType) -> None:
                is_first = module.__name__ == name and self._waiting.pop(name, None) is not None
                execute(module)
                if is_first:
                    for action in actions:
                        action(sys.modules[name])

            spec.loader.exec_module = execute_and_act  # type: ignore[method-assign]
        return spec


def wrap(owner: Any, name: str, around: Callable[..., Any]) -> None:
    """Turn calls of `owner.name(...)` into `around(original, ...)`, if there is such a function."""
    original = getattr(owner, name, None)
    if original is None:
        return

    @functools.wraps(original)
    def wrapper(*arguments: Any, **options: Any) -> Any:
        return around(original, *arguments, **options)

    if isinstance(owner, ModuleType):
        wrapper.__module__, wrapper.__qualname__ = owner.__name__, name  # so that pickle finds it
    setattr(owner, name, wrapper)
