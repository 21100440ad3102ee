"""Lines up the events of two recorded runs, and puts one into words."""

from collections.abc import Iterator

from ..findings import Finding
from ..fingerprint import Observation, Recording

_DESCRIPTIONS = {
    "read": "{call} at {where}",
    "batch": "the DataLoader's batch",
    "weights": "the initial weights of {where}",
    "layer": "layer {where} ({call})",
    "gradient": "the gradient of {where}",
    "optimizer": "the settings of {where}",
    "update": "the update by {where}",
}


def aligned(a: Recording, b: Recording) -> Iterator[tuple[Observation | None, Observation | None]]:
    """Yield each process's events in pairs, and then one alone if only one run went on.

    How far a worker reads ahead is chance, and a run that was stopped has no end.
    """
    waiting: dict[str, list[Observation]] = {}  # the second run's events by stream, the next last
    for event in reversed(b.events):
        waiting.setdefault(event.stream, []).append(event)
    for event in a.events:
        if waiting.get(event.stream):
            yield event, waiting[event.stream].pop()
        elif not event.stream:
            if b.ending == "finished":
                yield event, None
            return
    if waiting.get("") and a.ending == "finished":
        yield None, waiting[""].pop()


def are_the_same_act(a: Observation, b: Observation) -> bool:
    """A read goes by its reader, since its line may have moved, and all else by its place."""
    if a.kind != b.kind:
        return False
    return a.call == b.call if a.kind == "read" else a.where == b.where


def is_part_of_the_gradient(event: Observation) -> bool:
    """Return whether it is one module's gradient. The whole has no name."""
    return event.kind == "gradient" and bool(event.where)


def described(event: Observation) -> str:
    if event.kind == "gradient" and not event.where:
        return "the gradient"
    return _DESCRIPTIONS.get(event.kind, "{call}").format(call=event.call, where=event.where)


def finding_at(event: Observation, code: str, message: str, fix: str = "") -> Finding:
    layer = event.where if event.kind in ("weights", "layer", "gradient") else ""
    subject = event.where or "gradient"
    return Finding(code, subject, message, described(event), layer=layer, fix=fix, step=event.step)
