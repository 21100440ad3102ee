"""Lines up the events of two recorded runs, and puts one into words."""

from collections.abc import Hashable, Iterator

from ..findings import Finding
from ..fingerprint import Observation, Recording
from ..fingerprint.summaries import Sealed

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
    """Yield the events of both runs: in pairs where they match, and else alone.

    Modules may be renamed, added or called in another order, so each step is matched by itself. A
    run that was cut short has no end, and how far a worker reads ahead is chance.
    """
    steps_a, steps_b = _by_step(a), _by_step(b)
    for step, own in steps_a.items():
        stream, _ = step
        if step in steps_b:
            yield from _aligned_step(own, steps_b[step])
        elif b.ending == "finished" and not stream:
            yield own[0], None
    for (stream, number), own in steps_b.items():
        if (stream, number) not in steps_a and a.ending == "finished" and not stream:
            yield None, own[0]


def _by_step(recording: Recording) -> dict[tuple[str, int], list[Observation]]:
    steps: dict[tuple[str, int], list[Observation]] = {}
    for event in recording.events:
        steps.setdefault((event.stream, event.step), []).append(event)
    return steps


def _aligned_step(
    a: list[Observation], b: list[Observation]
) -> Iterator[tuple[Observation | None, Observation | None]]:
    partners: dict[int, int] = {}  # by position in b
    # From the surest sign of a match to the weakest. Among equals, they go in order.
    for sign in (_name_and_values, _values, _name, _class_and_shapes):
        taken = set(partners.values())
        free: dict[Hashable, list[int]] = {}
        for position in reversed(range(len(a))):
            if position not in taken:
                free.setdefault(sign(a[position]), []).append(position)
        for position, event in enumerate(b):
            key = sign(event)
            if position not in partners and key is not None and free.get(key):
                partners[position] = free[key].pop()
    for position, event in enumerate(b):
        yield (a[partners[position]] if position in partners else None), event
    taken = set(partners.values())
    yield from ((event, None) for position, event in enumerate(a) if position not in taken)


def _name(event: Observation) -> Hashable:
    return event.kind, event.call if event.kind == "read" else event.where


def _name_and_values(event: Observation) -> Hashable:
    """Data must also come in the same order, so only a layer is matched by its values."""
    values = _values(event)
    return values and (event.where, values)


def _values(event: Observation) -> Hashable:
    first = next(iter(event.values.values()), None)
    if event.kind not in ("layer", "weights") or not isinstance(first, Sealed) or not first.seals:
        return None
    return event.kind, first.shape, first.seals[-1].digest


def _class_and_shapes(event: Observation) -> Hashable:
    shapes = tuple(value.shape for value in event.values.values())
    return (event.kind, event.call, shapes) if event.kind in ("layer", "weights") else None


def are_the_same_act(a: Observation, b: Observation) -> bool:
    """A read goes by its reader, since its line may have moved, and all else by its place."""
    return _name(a) == _name(b)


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
