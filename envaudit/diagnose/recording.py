"""Faults that one recorded run shows."""

from collections.abc import Iterator

from ..findings import Finding
from ..fingerprint import Fingerprint

_PHASES = {
    "input": ("reaches {name} in its input", "look at the data, and at the code just before this layer"),
    "forward": ("arises in {name}, going forward from finite inputs", "look at its weights and the size of its inputs"),
    "backward": ("arises in {name}, going backward", "look for a square root, a logarithm or a division at zero"),
}


def recording_faults(fingerprint: Fingerprint) -> Iterator[Finding]:
    recording = fingerprint.recording
    if recording and recording.non_finite:
        first = recording.non_finite
        what, fix = _PHASES[first.phase]
        message = f"the first NaN or infinity {what.format(name=first.name)}, at step {first.step}"
        yield Finding(
            "non-finite", "error", first.name, message, layer=first.name, impact="breakdown", fix=fix, step=first.step
        )
    if recording and recording.broke:
        yield Finding("crash", "error", recording.script, f"the script {recording.ending}", impact="breakdown")
