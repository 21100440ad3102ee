"""Where a snapshot's observations go, and the fields that say how one failed."""

from __future__ import annotations

from typing import Any

from ..common.privacy import first_line, scrub


def result_path(probe: str, device: str = "cpu") -> list[str]:
    """Return where in a fingerprint the result of a probe, or of another step, belongs."""
    return ["results", device, probe]


def failure(status: str, error: BaseException) -> dict[str, Any]:
    return {"status": status, "error": type(error).__name__, "reason": scrub(first_line(error))}
