"""Puts a node's difference, and what lies around it, into words."""

from collections.abc import Iterator

from ...common.tracing import AN_OBJECT, NOTHING
from ...findings import listing
from ...fingerprint.trace import Pass
from .pairing import Node

_MOST_LINKS_BACK = 200
_PLACEHOLDERS = ("…", "'warn'", "'deprecated'")
_OF_NO_CONSEQUENCE = ("verbose", "silent", "n_jobs", "copy")
_SHOWN_CHARACTERS, _SHOWN_BEFORE_A_CHANGE = 60, 20
_ESCAPES = str.maketrans({"\n": r"\n", "\r": r"\r", "\t": r"\t"})


def what_differs(node: Node) -> str:
    """Return the change in a node's result, as "before → after" where that can be said."""
    a, b, difference = node.a, node.b, node.difference
    message = difference.message if difference else "other values"
    if a.error != b.error:
        return message
    if _changed_in_place(a) > _changed_in_place(b):
        return "changes its input in place → does not"
    if _changed_in_place(a) < _changed_in_place(b):
        return "leaves its input as it is → changes it in place"
    if columns := _other_columns(node):
        return columns
    before, after = _shape(a), _shape(b)
    says_more = difference and difference.impact in ("range", "dtype", "non-finite")
    is_reshaped = a.shape != b.shape and before and after and not says_more
    if is_reshaped and {before, after}.isdisjoint((NOTHING, AN_OBJECT)):
        message = f"{before} → {after}"
    if shown := _previews(node):
        message = shown if message == "other values" else f"{message}: {shown}"
    if b.count > 1 and b.size > 1:
        message += f", in passes {b.first + 1} to {b.first + b.count}"
    return message


def makers_of_its_objects(node: Node) -> Iterator[Node]:
    """Yield the passes that made or changed the objects that a node used, the latest first."""
    found, waiting = {node: None}, [node]
    while waiting and len(found) < _MOST_LINKS_BACK:
        for other in waiting.pop(0).through:
            if other not in found and other.holds:
                found[other] = None
                waiting.append(other)
    del found[node]
    yield from sorted(found, key=lambda each: -each.order)


def upstream_of(node: Node) -> list[Node]:
    """Return the passes that a node's inputs came from, the nearest first."""
    found = [node]
    for each in found:
        if len(found) < _MOST_LINKS_BACK:
            found += [other for other in (*each.sources, *each.through) if other not in found]
    return found


def objects_used(node: Node) -> str:
    """Return where the objects that a node used were last changed, or else how they were made."""
    makers = [each for each in makers_of_its_objects(node) if not each.is_plain]
    made_at = [each.order for each in makers if each.b.shape == AN_OBJECT and not each.b.changes]
    changed = [each for each in makers if each.b.changes]
    if changed and changed[0].order > max(made_at, default=-1):
        return f"on an object last changed by {changed[0].site.call} at {changed[0].place}"
    made = [each for each in makers if each.b.shape == AN_OBJECT and each.site.kind == "call"]
    if not made:
        return ""
    calls = [each.site.call for each in reversed(made) if each.place == made[0].place]
    where = "" if made[0].place == node.place else f" at {made[0].place}"
    earlier = [each.place for each in made if each.place not in (node.place, made[0].place)]
    if earlier:
        where += f", from those made at {listing(list(dict.fromkeys(earlier)))}"
    return f"on an object made by {listing(list(dict.fromkeys(calls)))}{where}"


def other_defaults(node: Node) -> list[tuple[str, str, str, str]]:
    """Return the function, parameter, and old and new default, of each that a call left out.

    The old one is "" where it was a placeholder.
    """
    found = []
    for each in (node, *makers_of_its_objects(node)):
        function = each.site.call.rpartition(".")[2]
        for name, before in each.site_a.defaults.items():
            after = each.site.defaults.get(name, "…")
            # A new placeholder only announces a later change.
            if after != before and after not in _PLACEHOLDERS and name not in _OF_NO_CONSEQUENCE:
                found.append((function, name, "" if before in _PLACEHOLDERS else before, after))
    return list(dict.fromkeys(found))


def _shape(each: Pass) -> str:
    return each.shape or (
        each.values[""].type.replace("NoneType", "None") if "" in each.values else ""
    )


def _changed_in_place(each: Pass) -> set[str]:
    """Return the operands, and the values that they are views of, that a pass has changed."""
    names = (name.partition(".")[0] for name in each.values)
    return {name for name in names if name.startswith(("input", "base"))}


def _other_columns(node: Node) -> str:
    before, after = node.a.columns, node.b.columns
    gone, new = [x for x in before if x not in after], [x for x in after if x not in before]
    phrases = [f"without {listing(gone)}"] * bool(gone) + [f"with {listing(new)}"] * bool(new)
    return f"now {' and '.join(phrases)}" if before and after and phrases else ""


def _previews(node: Node) -> str:
    for before, after in zip(node.a.previews, node.b.previews, strict=False):
        if before != after:
            pairs = enumerate(zip(before, after, strict=False))
            first_change = next((index for index, (x, y) in pairs if x != y), len(before))
            is_short = max(len(before), len(after)) <= _SHOWN_CHARACTERS
            start = 0 if is_short else max(0, first_change - _SHOWN_BEFORE_A_CHANGE)
            return " → ".join(_excerpt(text, start) for text in (before, after))
    return ""


def _excerpt(text: str, start: int) -> str:
    end = start + _SHOWN_CHARACTERS
    excerpt = text[start:end].translate(_ESCAPES)
    return "…" * bool(start) + excerpt + "…" * (end < len(text))
