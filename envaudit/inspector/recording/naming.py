"""Gives each module the qualified name that it has in its model."""

from __future__ import annotations

from typing import Any
from weakref import WeakKeyDictionary, ref


class Names:
    def __init__(self, torch: Any) -> None:
        self._names: WeakKeyDictionary[Any, str] = WeakKeyDictionary()
        self._parents: WeakKeyDictionary[Any, ref[Any]] = WeakKeyDictionary()
        self._has_model = False
        # A script may call `model.encoder` and never the model, so note who holds whom.
        hooks = torch.nn.modules.module
        register = getattr(hooks, "register_module_module_registration_hook", None)
        if register:
            register(self._note_parent)

    def __getitem__(self, module: Any) -> str:
        return self._names.get(module) or type(module).__name__

    def adopt(self, module: Any) -> Any:
        """Name the whole model that a module belongs to. Return that model if it is new."""
        if module in self._names:
            return None
        model = self._outermost(module)
        is_new = model not in self._names
        # The first model's layers go by their plain names. A loss or a second model adds its class.
        is_first = not self._has_model and next(model.parameters(), None) is not None
        self._has_model = self._has_model or is_first
        for name, member in model.named_modules(prefix="" if is_first else type(model).__name__):
            self._names.setdefault(member, name or type(model).__name__)
        self._names.setdefault(module, type(module).__name__)
        return model if is_new else None

    def _outermost(self, module: Any) -> Any:
        seen = set()
        while module in self._parents and id(module) not in seen:
            seen.add(id(module))
            parent = self._parents[module]()
            if parent is None:
                break
            module = parent
        return module

    def _note_parent(self, parent: Any, name: str, child: Any) -> None:
        if child is not None and parent.__hash__ and child.__hash__:
            self._parents[child] = ref(parent)
