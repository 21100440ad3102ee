"""Environment variables and start-up code that change numerics."""

from __future__ import annotations

import os
import sys
from hashlib import blake2b

from ...common.variables import numeric_variables
from .files import read_text


def settings() -> dict[str, str]:
    """Return each variable's value, and a digest of each start-up hook."""
    found = numeric_variables(os.environ)
    for hook in ("sitecustomize", "usercustomize"):
        file = getattr(sys.modules.get(hook), "__file__", None)
        # Debian and Homebrew keep one in the standard library, which does nothing numerical.
        if file and os.path.dirname(file) != os.path.dirname(os.__file__):
            found[hook] = "code " + blake2b(read_text(file).encode(), digest_size=3).hexdigest()
    return dict(sorted(found.items()))
