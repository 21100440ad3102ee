"""Faults that one recorded run shows, and what it lacks."""

from collections.abc import Iterator

from ..common.names import place_in_source
from ..findings import Finding, listing, unverified
from ..fingerprint import Fingerprint, Recording
from ..fingerprint.trace import Trace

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
        crash = Finding("crash", recording.name, message, impact="breakdown", facts=facts)
        yield crash.given("after its work") if _only_reports_failure(recording) else crash
    yield from _omissions(recording)


def _only_reports_failure(recording: Recording) -> bool:
    """Return whether a script did its work, and then chose its exit status, as pytest does."""
    trace = recording.trace
    if trace is None or not recording.reached_its_end:
        return False
    if trace.outcomes or recording.name == "-m pytest":
        return bool(trace.outcomes)
    return any(set(site.libraries) - {"python"} for site in trace.sites)


def _omissions(recording: Recording) -> Iterator[Finding]:
    if recording.is_empty:
        message = "nothing of the script was recorded: none of your own code ran"
        yield unverified(recording.name, message, "record a script or a module of your project")
    if recording.was_cut_short and recording.trace:
        yield _not_reached(recording, recording.trace)
    for omission in recording.omissions:
        what = omission.what
        finding = Finding("not-measured", recording.name, f"not recorded: {what}", facts=(what,))
        if omission.is_limit:
            yield finding.given("as expected")
        else:
            yield finding.given("leaves doubt")


def _not_reached(recording: Recording, trace: Trace) -> Finding:
    """Return a finding that says where a run was cut short, and which lines it did not get to."""
    ran = {(trace.sites[each.site].source, trace.sites[each.site].line) for each in trace.passes}
    left = []
    for place, source in enumerate(trace.sources):
        last = max((line for file, line in ran if file == place), default=0)
        lines = [line for line in source.lines if (place, line) not in ran]
        lines.sort(key=lambda line: line < last)  # what comes after is likelier to be missed
        left += [place_in_source(source.file, source.cell, line) for line in lines]
    message = f"the run was {recording.ending} before its end"
    if left:
        message += f", and did not reach {listing(left)}"
    fix = "record with --steps 0 to let it finish"
    return Finding("not-measured", recording.name, message, fix=fix, facts=("cut short",))
