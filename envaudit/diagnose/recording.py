"""Faults that one recorded run shows, and what it lacks."""

from collections.abc import Iterator

from ..findings import Finding, unverified
from ..fingerprint import Fingerprint, Recording

# What happened, and what to do.
_PHASES = {
    "input": (
        "reaches {name} in its input",
        "look at the data, and at the code just before this layer",
    ),
    "forward": (
        "arises in {name}, going forward from finite inputs",
        "look at its weights and the size of its inputs",
    ),
    "backward": (
        "arises in {name}, going backward",
        "look for a square root, a logarithm or a division at zero",
    ),
}
_MAKE_IT_VISIBLE = (
    "run the model in the script's own process and main thread, or add a probe of your own"
)


def recording_faults(fingerprint: Fingerprint) -> Iterator[Finding]:
    recording = fingerprint.recording
    if recording is None:
        return
    if first := recording.non_finite:
        what, fix = _PHASES[first.phase]
        yield Finding(
            "non-finite",
            first.name,
            f"the first NaN or infinity {what.format(name=first.name)}, at step {first.step}",
            layer=first.name,
            impact="breakdown",
            fix=fix,
            step=first.step,
            facts=(first.phase, str(first.step)),
        )
    if recording.ending == "failed":
        message = f"the script {recording.detail or 'failed'}"
        facts = (recording.detail,)
        yield Finding("crash", recording.name, message, impact="breakdown", facts=facts)
    yield from _omissions(recording)


def _omissions(recording: Recording) -> Iterator[Finding]:
    if not recording.events:
        message = (
            "nothing of the script was recorded: its main thread called no torch module or reader"
        )
        yield unverified(recording.name, message, _MAKE_IT_VISIBLE)
    for omission in recording.omissions:
        what = omission.what
        finding = Finding("not-measured", recording.name, f"not recorded: {what}", facts=(what,))
        if omission.is_limit:
            yield finding.given("as expected")
        else:
            yield finding.given("leaves doubt")
