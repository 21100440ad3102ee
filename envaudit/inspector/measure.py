"""Runs a probe, checks it against its reference and itself, and says how it ended."""

from __future__ import annotations

import os
import re
import sys
from functools import reduce
from importlib import import_module
from typing import Any, Iterator

from .distance import FAR, relative_gap
from .parts import Part, split
from .privacy import describe, first_line
from .probe import REPEAT, Probe, Setup
from .summary import blind, summarise, thumbnail

# The ways in which libraries say "not here": that is an absent function, not another result.
_UNSUPPORTED = re.compile(
    r"not implemented for|not (?:currently |yet )?(?:implemented|supported)"
    r"|(?:does not|doesn't) support|must be either float"
    r"|unexpected keyword argument|invalid keyword argument|takes no keyword arguments|invalid combination of arguments"
    r"|could not create a primitive|no available kernel|no viable backend|only supported on|out of memory"
    r"|supported devices|unsupported (?:dtype|data ?type|scalar|device|type)",
    re.IGNORECASE,
)
_READS_AN_IMAGE = re.compile(r"\w+\.(?:imread|open|imdecode)\.")
_ABSENT_ATTRIBUTE = re.compile(r"(?!'NoneType').*has no attribute")


def run(probe: Probe, setup: Setup, repeats: int = 0) -> dict[str, Any]:
    """Return the fields of a probe's result. It runs `repeats` more times, to see whether it varies."""
    try:
        parts = split(setup.evaluate(probe.run))
    except BaseException as error:  # Rust's panics are not Exceptions
        _exit_if_cuda_is_poisoned(error)
        return {"status": "unsupported" if _is_unsupported(error) else "raised", "reason": describe(error)}
    result: dict[str, Any] = {"values": {name: summarise(part) for name, part in parts.items()}}
    if _READS_AN_IMAGE.match(probe.id) and "" in parts:
        result["picture"] = thumbnail(parts[""])
    for against, check in probe.checks.items():
        try:
            expected = split(setup.evaluate(check))
        except Exception as error:  # float64 or a strided input may be refused, and refusing is not being wrong
            _exit_if_cuda_is_poisoned(error)
            continue
        result.setdefault("gaps", []).extend([against, *gap] for gap in _record_gaps(parts, expected))
    variation = _variation(probe, setup, parts, max(repeats, probe.repeats))
    if variation:
        result.setdefault("gaps", []).append([REPEAT, *variation])
    return result


def _variation(probe: Probe, setup: Setup, first: dict[str, Part], repeats: int) -> tuple[str, str, float] | None:
    """Return the part that moved most in that many more runs, with its dtype and its gap."""
    gaps: list[tuple[str, str, float]] = []
    for _ in range(repeats):
        try:
            gaps += _record_gaps(first, split(setup.evaluate(probe.run)))
        except Exception as error:
            _exit_if_cuda_is_poisoned(error)
            return "", "", FAR
    return max(gaps, key=lambda gap: gap[2], default=None)


def run_user_probe(name: str) -> dict[str, Any]:
    """An exception's text may quote the user's data, so only its type is kept."""
    module, _, function = name.partition(":")
    try:
        probe: Any = reduce(getattr, function.split("."), import_module(module))
    except BaseException as error:
        return {"status": "crashed", "reason": f"{type(error).__name__} while importing it"}
    try:
        return {"values": {label: blind(part) for label, part in split(probe(), private=True).items()}}
    except BaseException as error:
        return {"status": "raised", "reason": type(error).__name__}


def _record_gaps(parts: dict[str, Part], expected: dict[str, Part]) -> Iterator[tuple[str, str, float]]:
    """The parts that set a new record, among which is the first part beyond any bound that a reader may apply."""
    records: dict[str, float] = {}
    for name, part in parts.items():
        gap = _gap(part, expected.get(name))
        if gap > records.get(part.dtype, 0.0):
            records[part.dtype] = gap
            yield name, part.dtype, float(f"{gap:.2g}")


def _gap(part: Part, other: Part | None) -> float:
    if other is None or part.shape != other.shape:
        return FAR
    if part.content == other.content:
        return 0.0
    if isinstance(part.content, str) or isinstance(other.content, str):
        return FAR
    return relative_gap(part.content, other.content)


def _is_unsupported(error: BaseException) -> bool:
    if isinstance(error, AttributeError):
        return bool(_ABSENT_ATTRIBUTE.match(str(error)))
    return isinstance(error, (ImportError, NotImplementedError)) or bool(_UNSUPPORTED.search(first_line(error)))


def _exit_if_cuda_is_poisoned(error: BaseException) -> None:
    """After an illegal access every CUDA call fails, so die here and let the next probe have a new process."""
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized() and "out of memory" not in str(error):
        try:
            torch.cuda.synchronize()
        except RuntimeError:
            print(describe(error), file=sys.stderr, flush=True)
            os._exit(1)
