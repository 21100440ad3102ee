"""The causes of differences, and how each spreads to the passes that inherit it."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ...common.tracing import POOL
from .pairing import Node

Kind = Literal[
    "call",  # the same inputs gave another result
    "unseen",  # it starts in a pass, or in code, that was not traced
    # These matter only if something later differs because of them:
    "record",  # some members of a dict or a named tuple differ
    "form",
    "text",  # the same value is printed or described in another way
    "draws",  # the same result, after other draws from a global generator
    "outside",
    # These are no findings of the trace's:
    "excuse",
    "rounding",
    "layers",  # the hooks on torch's modules have found it
]


@dataclass(eq=False)
class Cause:
    kind: Kind
    starts: list[Node] = field(default_factory=list)
    reached: list[Node] = field(default_factory=list)
    form: "Cause | None" = None  # of the inputs, if they differ in nothing else
    reason: str = ""  # of an excuse

    @property
    def node(self) -> Node:
        return self.starts[0]


class Use(NamedTuple):
    user: Node
    is_through_an_object: bool  # whose state cannot be read, so that the inputs tell nothing


class Causes:
    """Knows who uses each node's result, and which causes have reached each node."""

    def __init__(self, nodes: list[Node]) -> None:
        self.at: dict[Node, list[Cause]] = defaultdict(list)
        self.uses: dict[Node, list[Use]] = defaultdict(list)
        from_workers = [n for n in nodes if n.b.stream == POOL and n.site.kind == "return"]
        for node in nodes:
            if from_workers and node.b.stream != POOL and _gathers(node):
                node.through += [each for each in from_workers if each.test == node.test]
            for source in node.sources:
                self.uses[source].append(Use(node, False))
            for source in node.through:
                self.uses[source].append(Use(node, True))
            if node.within and node.inputs_differ:
                self.uses[node.within].append(Use(node, False))

    def kinds_at(self, node: Node) -> set[Kind]:
        return {cause.kind for cause in self.at[node]}

    def spread(self, cause: Cause, start: Node) -> None:
        """Give a cause to a node, and to all that inherit it from there."""
        waiting = [start]
        while waiting:
            node = waiting.pop()
            if cause in self.at[node]:
                continue
            self.at[node].append(cause)
            cause.reached.append(node)
            if not _hands_on(node, cause):
                continue
            uses = self.uses[node]
            if node is start and cause.kind in ("record", "text", "form") and node.b.values:
                # It is in the result alone, and not in the object that gave the result.
                uses = [use for use in uses if not _calls_the_same_object(use)]
            waiting += [use.user for use in uses if _takes(use, cause)]


def _hands_on(node: Node, cause: Cause) -> bool:
    if node.holds:
        return True
    if node.state == "rounding":  # whatever differed more has died out
        return cause.kind in ("rounding", "form", "excuse")  # two times of day are near
    return node.state != "same"


def _calls_the_same_object(use: Use) -> bool:
    return use.is_through_an_object and use.user.site.kind == "call" and not use.user.is_plain


def _takes(use: Use, cause: Cause) -> bool:
    user = use.user
    if use.is_through_an_object or user.inputs_differ:
        return True
    # Digests of inputs know nothing of form, and Python's own work does not read all of them.
    if cause.kind == "form":
        return user.state != "same" or user.holds
    return user.is_plain and user.state != "same"


def _gathers(node: Node) -> bool:
    """Return whether it may hand over what threads or workers have computed."""
    takes_an_item = node.site.kind == "item" or node.site.call in ("next", "list")
    return node.site.role == "gather" or (takes_an_item and not node.is_plain)
