"""Decides whether a root makes a difference to the program, or dies out."""

from ...common.tracing import NOTHING
from .causes import Cause, Causes
from .pairing import Node


def matters(cause: Cause, causes: Causes) -> bool:
    if cause.kind == "form":
        return False  # where it does, a root of its own starts
    if cause.kind in ("call", "unseen"):
        return any(_is_an_end(node, causes) for node in cause.reached)
    return any(_shows(cause, node, causes) for node in _surely_reached(cause, causes))


def _surely_reached(cause: Cause, causes: Causes) -> set[Node]:
    """Return what a cause reaches, apart from what may differ for another reason alone."""
    found: set[Node] = set()
    for node in sorted(cause.reached, key=lambda each: each.order):
        has_no_other_reason = causes.kinds_at(node).isdisjoint(("excuse", "layers"))
        # A result that is printed beside the time of day still differs.
        only_shows = node.site.role in ("text", "output")
        is_given_one = any(source.differs and source in found for source in node.sources)
        if has_no_other_reason or (only_shows and is_given_one):
            found.add(node)
    return found


def _shows(cause: Cause, node: Node, causes: Causes) -> bool:
    """Return whether a cause of little weight by itself has made a real difference there."""
    if node in cause.starts:
        return node.differs and node.a.file != node.b.file
    if cause.kind == "record":
        return _is_an_end(node, causes)
    if node.b.writes and node.inputs_differ:
        return True
    if node.site.role == "output":
        return _is_an_end(node, causes)
    if not node.differs or node.site.role == "text":
        return False
    if cause.kind == "text":
        return _is_an_end(node, causes)
    return bool(set(node.site.libraries) - {"python"})


def _is_an_end(node: Node, causes: Causes) -> bool:
    """Return whether a difference leaves the program here, steers it, or is simply kept."""
    if node.site.role == "output":
        return node.state in ("differs", "alone")
    if node.differs:
        users = [user for user, _ in causes.uses[node] if user.inputs_differ or user.differs]
        # A test that still passes may only be too loose to notice.
        is_tested = bool(node.test) and any(map(_is_a_check, users))
        return node.site.decides or node.a.error != node.b.error or is_tested or not users
    if node.b.writes or "layers" in causes.kinds_at(node):
        return True
    if not node.inputs_differ or node.state not in ("same", "alone"):
        return False
    is_for_its_effect = not node.is_plain and (node.b.changes or node.b.shape == NOTHING)
    return is_for_its_effect or (node.holds and not causes.uses[node])


def _is_a_check(node: Node) -> bool:
    gives_a_bool = any(value.dtype == "bool" for value in node.b.values.values())
    return gives_a_bool or (node.is_plain and node.site.kind == "operator")
