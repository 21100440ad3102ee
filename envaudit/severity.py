"""The one place that decides how much a finding matters.

Whoever makes a finding says what was found, as a code, and notes the circumstances.
"""

from functools import cache
from typing import Literal, get_args

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)

Circumstance = Literal[
    # Of the thing itself:
    "in a probed library",
    "in torch",
    "in the user site beside an environment",
    "in the user site as meant",
    "same values",
    "raises on both sides",
    "left to the hardware",
    "by hardware",
    "the library's default",
    "a variable asks for it",
    "only a name says so",
    "kernels still run",
    "another GPU works",
    "the GPU is busy",
    "on other devices",
    "in a changed library",
    "a value differs",
    "after its work",
    "values agree",
    "as expected",
    "untested",
    # In a comparison:
    "on both sides",
    "on one side",
    "each platform has its own",
    "judged by its results",
    "the recorded run is the judge",
    # At the gate:
    "locked",
    "not locked",
    "as locked",
    "only in the lock",
    "left to the followed file",
    "in the allowed range",
    "out of the allowed range",
    # With this one, a report that has no error is unverified.
    "leaves doubt",
]

_USUAL: dict[Severity, str] = {
    "error": """
        architecture crash culprit drift expired-waiver foreign-library generator lost-device
        mixed-cuda-wheels mode non-finite numpy-abi odd-gpu old-driver path precision
        torch-companion unseeded unusable-gpu wrong-result
    """,
    "warning": """
        ambiguous cpu-build inconclusive known-change modified no-majority not-measured
        openmp-clash other-platform shadowed unrepeatable
    """,
    "note": "build harmless pip-over-conda platform rounding setting unused-waiver version",
}
USUAL = {code: severity for severity, codes in _USUAL.items() for code in codes.split()}

# In each table, the first row that fits decides.
Rule = tuple[Circumstance, str, Severity]  # a circumstance, the codes that it bears on, the result
_BY_ITSELF: list[Rule] = [
    ("in torch", "pip-over-conda unrepeatable", "error"),  # only torch is asked to be deterministic
    ("in the user site as meant", "shadowed", "note"),
    ("in the user site beside an environment", "shadowed", "warning"),
    ("in a probed library", "modified shadowed", "error"),
    ("each platform has its own", "build", "note"),
    ("in a probed library", "build pip-over-conda", "warning"),
    ("same values", "drift", "warning"),
    ("raises on both sides", "drift", "warning"),
    ("left to the hardware", "drift", "warning"),
    ("the library's default", "precision", "note"),
    ("on one side", "precision", "error"),
    ("a variable asks for it", "precision", "warning"),
    ("only a name says so", "mixed-cuda-wheels", "warning"),
    ("kernels still run", "old-driver", "note"),
    ("another GPU works", "architecture", "warning"),
    ("the GPU is busy", "unusable-gpu", "warning"),
    ("on other devices", "generator", "warning"),
    ("values agree", "generator path", "note"),
    ("values agree", "drift mode", "warning"),
    ("in a changed library", "rounding", "warning"),
    ("a value differs", "harmless", "warning"),
    ("the recorded run is the judge", "drift", "warning"),
    ("as expected", "not-measured", "note"),
]
_AT_THE_GATE: list[Rule] = [
    ("left to the followed file", "build version", "note"),
    ("in the allowed range", "version", "note"),
    ("out of the allowed range", "version", "error"),
    ("in the user site as meant", "shadowed", "note"),
    ("in torch", "unrepeatable", "error"),
    ("as locked", "modified unrepeatable", "note"),
    ("as locked", "crash wrong-result", "warning"),  # stock torch has bugs on some devices
    ("only in the lock", "wrong-result", "note"),
    ("locked", "build modified shadowed version wrong-result", "error"),
    ("locked", "foreign-library numpy-abi torch-companion", "error"),
    ("not locked", "build modified shadowed version", "warning"),
]
# Two sides with these faults cannot be said to agree, even if both have them.
_NEVER_EXCUSED = ("odd-gpu", "unrepeatable")


@cache
def severity_of(
    code: str,
    circumstances: tuple[Circumstance, ...],
    asked_by_policy: Severity | None = None,
    is_waived: bool = False,
) -> Severity:
    """Return the severity of a finding with that code, in those circumstances."""
    if is_waived:
        return "note"
    severity = _first_fit(_AT_THE_GATE, code, circumstances)
    if severity is None:
        severity = _first_fit(_BY_ITSELF, code, circumstances) or USUAL[code]
        # A fault that both sides share is no difference, and a bad install fails by its results.
        is_excused = "on both sides" in circumstances or "judged by its results" in circumstances
        if severity == "error" and is_excused and code not in _NEVER_EXCUSED:
            severity = "warning"
    # If a policy could raise any note, every healthy GPU would fail on its default precision.
    if asked_by_policy and (severity != "note" or code == "rounding"):
        return asked_by_policy
    return severity


def _first_fit(
    rules: list[Rule], code: str, circumstances: tuple[Circumstance, ...]
) -> Severity | None:
    for circumstance, codes, severity in rules:
        if circumstance in circumstances and code in codes.split():
            return severity
    return None
