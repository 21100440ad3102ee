"""Makes the packages in $ENVAUDIT_HIDDEN look absent, in a hybrid environment of any Python."""

from __future__ import annotations

import os
import re
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from typing import Any

HIDDEN = os.environ.get("ENVAUDIT_HIDDEN", "").split()


class Finder(PathFinder):
    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> Any:
        return None if name in HIDDEN else super().find_spec(name, path, target)

    @staticmethod
    def find_distributions(*arguments: Any, **options: Any) -> Any:
        found = getattr(PathFinder, "find_distributions", lambda *_, **__: ())(
            *arguments, **options
        )
        return (
            each
            for each in found
            if re.sub(r"[-_.]+", "-", each.metadata["Name"] or "").lower() not in HIDDEN
        )


sys.meta_path[sys.meta_path.index(PathFinder)] = Finder

# This file hides the environment's own sitecustomize, which is part of what is being tested.
own = PathFinder.find_spec(
    "sitecustomize", [entry for entry in sys.path if entry != os.path.dirname(__file__)]
)
if own and own.loader:
    own.loader.exec_module(module_from_spec(own))
