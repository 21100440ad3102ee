"""Runs a probe, checks it against its references and itself, and says how it ended.

Each function returns fields of a `fingerprint.Observation`.
"""

from __future__ import annotations

import os
import re
import sys
from functools import lru_cache
from typing import Any, Iterator

from ..common.names import FLOAT64, REPEAT
from ..common.privacy import describe, first_line
from ..values.distance import FAR
from ..values.public import Content, contents, gap_between, summarise
from ..values.thumbnail import thumbnail
from .observations import failure
from .probe import Probe, Run, Setup

# The ways in which libraries say "not here". That is an absent function, not another result.
_UNSUPPORTED = re.compile(
    r"not implemented for|not (?:currently |yet )?(?:implemented|supported)"
    r"|(?:does not|doesn't) support|must be either float|only supported on|supported devices"
    r"|unexpected keyword argument|invalid keyword argument|takes no keyword arguments"
    r"|invalid combination of arguments|could not create a primitive|no available kernel"
    r"|no viable backend|out of memory|unsupported (?:dtype|data ?type|scalar|device|type)"
    # NVIDIA's and AMD's libraries, on a GPU that is too old for a call or has no room for it:
    r"|_STATUS_(?:NOT_SUPPORTED|ARCH_MISMATCH|ALLOC_FAILED)|unable to find (?:an engine|a valid)"
    r"|no kernel found|only supports (?:Ampere|gpu architectures)|no suitable algorithm"
    r"|miopenStatus(?:NotImplemented|UnsupportedOp|AllocFailed)",
    re.IGNORECASE,
)
_ABSENT_ATTRIBUTE = re.compile(r"(?!'NoneType').*has no attribute")


def run(probe: Probe, setup: Setup, repeats: int = 0) -> dict[str, Any]:
    """Measure one of envaudit's probes, and run it `repeats` more times to see if it varies."""
    try:
        parts = contents(setup.evaluate(probe.run))
    except BaseException as error:  # Rust's panics are not Exceptions
        _exit_if_cuda_is_poisoned(probe, error)
        return failure("unsupported" if _is_unsupported(error) else "raised", error)
    fields: dict[str, Any] = {"values": {name: summarise(part) for name, part in parts.items()}}
    if probe.topic == "image file" and "" in parts:
        fields["picture"] = thumbnail(parts[""])

    gaps, failed_checks = [], []
    for against, check in probe.checks.items():
        try:
            if against == FLOAT64:
                expected = _reference(setup, check.code, **check.options)
            else:
                expected = contents(setup.evaluate(check))
        except Exception as error:
            _exit_if_cuda_is_poisoned(probe, error)
            failed_checks.append([against, describe(error), _is_unsupported(error)])
        else:
            gaps += [[against, *gap] for gap in _record_gaps(parts, expected)]
    variation = _variation(probe, setup, parts, max(repeats, probe.repeats))
    if variation:
        gaps.append([REPEAT, *variation])
    if gaps or failed_checks:
        fields.update(gaps=gaps, failed_checks=failed_checks)
    return fields


@lru_cache(maxsize=1)
def _reference(setup: Setup, code: str, **options: Any) -> dict[str, Content]:
    """Return a result in float64. The two 16-bit dtypes share theirs."""
    return contents(setup.evaluate(Run(code, options)))


def _variation(
    probe: Probe, setup: Setup, first: dict[str, Content], repeats: int
) -> tuple[str, str, float] | None:
    """Return the part that moved most in that many more runs, with its dtype and its gap."""
    gaps: list[tuple[str, str, float]] = []
    for _ in range(repeats):
        try:
            gaps += _record_gaps(first, contents(setup.evaluate(probe.run)))
        except Exception as error:
            _exit_if_cuda_is_poisoned(probe, error)
            return "", "", FAR
    return max(gaps, key=lambda gap: gap[2], default=None)


def _record_gaps(
    parts: dict[str, Content], expected: dict[str, Content]
) -> Iterator[tuple[str, str, float]]:
    """Yield the name, dtype and gap of each part that lies further off than all before it.

    Whatever limit a reader applies, the first part beyond it is among these.
    """
    records: dict[str, float] = {}
    for name, part in parts.items():
        gap = gap_between(part, expected.get(name))
        if gap > records.get(part.dtype, 0.0):
            records[part.dtype] = gap
            yield name, part.dtype, float(f"{gap:.2g}")


def _is_unsupported(error: BaseException) -> bool:
    if isinstance(error, AttributeError):
        return bool(_ABSENT_ATTRIBUTE.match(str(error)))
    if isinstance(error, (ImportError, NotImplementedError)):
        return True
    return bool(_UNSUPPORTED.search(first_line(error)))


def _exit_if_cuda_is_poisoned(probe: Probe, error: BaseException) -> None:
    """After an illegal access every CUDA call fails, so the next probe needs a new process."""
    torch, device = sys.modules.get("torch"), probe.run.options.get("device", "")
    if torch and device.startswith("cuda") and "out of memory" not in str(error):
        try:
            torch.cuda.synchronize(device)
        except RuntimeError:
            print(describe(error), file=sys.stderr, flush=True)
            os._exit(1)
