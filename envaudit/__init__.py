"""Find out why PyTorch code gives other results on another machine."""

from importlib import import_module

TYPE_CHECKING = False  # importing `typing` for this would delay every command
if TYPE_CHECKING:
    from .capture import snapshot
    from .compare import diff
    from .errors import CaptureError, CheckFailed, EnvauditError, InputError
    from .experiments.attempt import try_upgrade
    from .findings import Finding, Report, Suspect
    from .fingerprint import Fingerprint, load, save
    from .gate.check import check

__all__ = [
    "CaptureError",
    "CheckFailed",
    "EnvauditError",
    "Finding",
    "Fingerprint",
    "InputError",
    "Report",
    "Suspect",
    "check",
    "diff",
    "load",
    "save",
    "snapshot",
    "try_upgrade",
]
_HOMES = {
    "capture": ("snapshot",),
    "compare": ("diff",),
    "errors": ("CaptureError", "CheckFailed", "EnvauditError", "InputError"),
    "experiments.attempt": ("try_upgrade",),
    "findings": ("Finding", "Report", "Suspect"),
    "fingerprint": ("Fingerprint", "load", "save"),
    "gate.check": ("check",),
}


def __getattr__(name: str) -> object:
    """Import on first use, so that a command loads only what it needs."""
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f".{home}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
