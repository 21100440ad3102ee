"""Decides where each difference starts, and follows it to all that inherits it.

A difference starts at a pass whose result differs, and that inherits no other cause.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ...common.tracing import (
    A_RECORD,
    MAY_BE_UNSEEDED,
    NOTHING,
    ORDER,
    OUTSIDE,
    PATH,
    POOL,
    UNSEEDED,
    VARIES,
)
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
_ROOTS = ("call", "unseen", "record", "form", "text", "draws", "outside")
_RANDOM_WORDS = ("sample", "shuffle", "random", "choice", "permut")
# A float that moves this much, from inputs that moved by less than the other, is no rounding.
_A_JUMP, _LAST_BITS = 1e-2, 1e-6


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


class Models(NamedTuple):
    """What the hooks on torch's modules have found."""

    part_after: int | None = None  # how many passes come before their first real difference
    may_have_rounded: bool = False


class Flow:
    """`has_changed` says whether there is a firm suspect for a node's call."""

    def __init__(
        self, nodes: list[Node], models: Models, has_changed: Callable[[Node], bool]
    ) -> None:
        self.nodes, self._models, self._has_changed = nodes, models, has_changed
        self.causes: dict[Node, list[Cause]] = defaultdict(list)
        self.rounding, self._layers = Cause("rounding"), Cause("layers")
        self._by_key: dict[tuple[str, str], Cause] = {}
        self._users: dict[Node, list[tuple[Node, bool]]] = defaultdict(list)
        self._branches: dict[tuple[str, str], Node] = {}  # the latest that differed
        self._link()
        for node in nodes:
            self._start_whatever_it_inherits(node)
        for node in nodes:
            self._start_if_it_inherits_nothing(node)
        for node in nodes:
            if node.differs and not self.causes[node]:
                self._start_unseen(node)

    @property
    def roots(self) -> list[Cause]:
        roots = [cause for cause in self._by_key.values() if cause.kind in _ROOTS]
        return sorted(roots, key=lambda cause: cause.node.order)

    def kinds_at(self, node: Node) -> set[Kind]:
        return {cause.kind for cause in self.causes[node]}

    def matters(self, cause: Cause) -> bool:
        """Return whether a root makes a difference to the program, and does not die out."""
        if cause.kind == "form":
            return False  # where it does, a root of its own starts
        if cause.kind in ("call", "unseen"):
            return any(map(self._is_an_end, cause.reached))
        return any(self._shows(cause, node) for node in cause.reached)

    def _shows(self, cause: Cause, node: Node) -> bool:
        """Return whether a cause of little weight by itself has made a real difference there."""
        if not self.kinds_at(node).isdisjoint(("excuse", "layers")):
            return False
        if node in cause.starts:
            return node.differs and node.a.file != node.b.file
        if cause.kind == "record":
            return self._is_an_end(node)
        if _writes_other_data(node) or (node.site.role == "output" and self._is_an_end(node)):
            return True
        if not node.differs or node.site.role == "text":
            return False
        if cause.kind == "text":
            return self._is_an_end(node)
        return bool(set(node.site.libraries) - {"python"})

    def _is_an_end(self, node: Node) -> bool:
        """Return whether a difference leaves the program here, steers it, or is simply kept."""
        if node.site.role == "output":
            return node.state in ("differs", "alone")
        if node.differs:
            users = [user for user, _ in self._users[node] if user.inputs_differ or user.differs]
            # A test that still passes may only be too loose to notice.
            is_tested = bool(node.test) and any(map(_is_a_check, users))
            return node.site.decides or node.a.error != node.b.error or is_tested or not users
        if node.b.writes or self._layers in self.causes[node]:
            return True
        if not node.inputs_differ or node.state not in ("same", "alone"):
            return False
        is_for_its_effect = not node.is_plain and (node.b.changes or node.b.shape == NOTHING)
        return is_for_its_effect or (node.holds and not self._users[node])

    def _link(self) -> None:
        from_workers = [n for n in self.nodes if n.b.stream == POOL and n.site.kind == "return"]
        for node in self.nodes:
            if from_workers and node.b.stream != POOL and _gathers(node):
                node.through += [each for each in from_workers if each.test == node.test]
            for source in node.sources:
                self._users[source].append((node, False))
            for source in node.through:
                self._users[source].append((node, True))
            if node.within and node.inputs_differ:
                self._users[node.within].append((node, False))

    def _start_whatever_it_inherits(self, node: Node) -> None:
        if self._is_excused(node):
            self._start(node, "excuse", node.excuse)
        elif node.a.file != node.b.file and node.state != "alone" and not node.has_other_code:
            self._start(node, "excuse" if node.excuse == VARIES else "outside", node.excuse)
        elif node.b.stream == POOL and node.b.size > 1 and node.inputs_differ:
            self._start(node, "excuse", ORDER)
        after = self._models.part_after
        if node.b.model and after is not None and (node.order >= after or node.b.count > 1):
            self._spread(self._layers, node)

    def _is_excused(self, node: Node) -> bool:
        if not node.excuse:
            return False
        if node.excuse == MAY_BE_UNSEEDED:
            is_random = any(word in node.site.call.lower() for word in _RANDOM_WORDS)
            drew_alike = bool(node.b.draws_before) and node.a.draws_before == node.b.draws_before
            may_vary = not drew_alike and not node.inputs_differ
            return node.differs and may_vary and (is_random or not self._has_changed(node))
        return node.state != "same" or (node.holds and node.excuse not in (PATH, VARIES))

    def _start_if_it_inherits_nothing(self, node: Node) -> None:
        branch = node.test, node.b.stream
        kinds = self.kinds_at(node)
        has_other_draws = node.a.draws_after != node.b.draws_after and not node.has_other_code
        if has_other_draws and kinds <= {"form", "rounding"}:
            if node.a.draws_before != node.b.draws_before:
                self._start(node, "excuse", UNSEEDED)
            elif not node.differs and not node.inputs_differ:
                self._start(node, "draws")
        is_unexplained = node.inputs_differ and not node.has_other_code and not self.causes[node]
        if is_unexplained and branch in self._branches:
            for cause in list(self.causes[self._branches[branch]]):
                self._spread(cause, node)

        kinds = self.kinds_at(node)
        if node.state == "rounding" and "form" not in kinds:
            self._spread(self.rounding, node)
        elif node.state == "form" and not kinds:
            self._start(node, "form")
        elif node.differs and kinds <= {"form", "rounding"}:
            self._start_a_difference(node, kinds)
        if node.differs and node.site.decides:
            self._branches[branch] = node

    def _start_a_difference(self, node: Node, kinds: set[Kind]) -> None:
        if node.b.model and self._models.may_have_rounded:
            is_torchs = node.is_plain or node.site.libraries[:1] == ("torch",)
            if node.b.model == "trained" or is_torchs or not self._has_changed(node):
                self._spread(self.rounding, node)
                return
        states = {other.state for other in (*node.sources, *node.through)}
        follows_a_form = "form" in states and not states & {"rounding", "differs"}
        if "rounding" in kinds and not follows_a_form and not self._jumps(node):
            return
        has_the_same_inputs = not node.inputs_differ or node.has_other_code or kinds
        is_a_count = (node.site.kind == "item" and node.a.count != node.b.count) or node.a is node.b
        if not (has_the_same_inputs or is_a_count):
            return
        if not kinds and any(map(self._has_unexplained_inputs, node.through)):
            return
        kind = _kind_of_root(node)
        if kind == "call" and node.is_plain and not kinds:
            return
        cause = self._start(node, kind)
        forms = [each for each in self.causes[node] if each.kind == "form"]
        if forms and len(cause.starts) == 1:
            cause.form = max(forms, key=lambda each: each.node.order)

    def _has_unexplained_inputs(self, node: Node) -> bool:
        is_compared = node.state != "alone" and not node.has_other_code
        return is_compared and node.holds and node.inputs_differ and not self.causes[node]

    def _jumps(self, node: Node) -> bool:
        """Return whether a changed library has made far more of rounding than rounding can."""
        libraries, difference = node.site.libraries, node.difference
        if node.site.kind != "call" or node.b.model == "trained" or difference is None:
            return False
        if libraries[:1] in ((), ("python",), ("numpy",), ("torch",)) or not self._has_changed(
            node
        ):
            return False
        for other in (*node.sources, *node.through):
            if other.differs or (other.difference and (other.difference.gap or 0) > _LAST_BITS):
                return False
        return (difference.gap or 0) > _A_JUMP

    def _start_unseen(self, node: Node) -> None:
        outer = node.within
        if outer and (outer.b.values or outer.b.changes):
            return  # a library chooses what to call back with, and is judged by its own result
        if node.b.stream == POOL:
            return  # what it hands back is judged where that arrives
        earlier = [each for each in self.roots if each.node.order < node.order]
        real = [each for each in earlier if each.kind in ("call", "unseen")]
        if real:
            self._spread(real[-1], node)
        else:
            self._start(node, "unseen")

    def _start(self, node: Node, kind: Kind, reason: str = "") -> Cause:
        key = kind, reason or node.site.id
        cause = self._by_key.setdefault(key, Cause(kind, reason=reason))
        cause.starts.append(node)
        self._spread(cause, node)
        return cause

    def _spread(self, cause: Cause, start: Node) -> None:
        waiting = [start]
        while waiting:
            node = waiting.pop()
            if cause in self.causes[node]:
                continue
            self.causes[node].append(cause)
            cause.reached.append(node)
            if _hands_on(node, cause):
                users = self._users[node]
                if node is start and cause.kind in ("record", "text", "form") and node.b.values:
                    # It is in the result alone, and not in the object that gave the result.
                    users = [
                        each
                        for each in users
                        if not each[1] or each[0].site.kind != "call" or each[0].is_plain
                    ]
                waiting += _takers(users, cause)


def _hands_on(node: Node, cause: Cause) -> bool:
    if node.holds:
        return True
    if node.state == "rounding":  # whatever differed more has died out
        return cause.kind in ("rounding", "form")
    return node.state != "same"


def _takers(users: Iterable[tuple[Node, bool]], cause: Cause) -> Iterable[Node]:
    for user, is_through_an_object in users:
        # Digests of inputs know nothing of form, and Python's own work does not read all of them.
        may_not_show = cause.kind == "form" or user.is_plain
        is_affected = user.state != "same" or (cause.kind == "form" and user.holds)
        if is_through_an_object or user.inputs_differ or (may_not_show and is_affected):
            yield user


def _kind_of_root(node: Node) -> Kind:
    if node.site.role in OUTSIDE:
        return "outside"
    if node.site.role == "text":
        return "text"
    are_records = node.a.shape.startswith(A_RECORD) and node.b.shape.startswith(A_RECORD)
    return "record" if are_records else "call"


def _is_a_check(node: Node) -> bool:
    gives_a_bool = any(value.dtype == "bool" for value in node.b.values.values())
    return gives_a_bool or (node.is_plain and node.site.kind == "operator")


def _writes_other_data(node: Node) -> bool:
    return node.b.writes and node.inputs_differ


def _gathers(node: Node) -> bool:
    """Return whether it may hand over what threads or workers have computed."""
    takes_an_item = node.site.kind == "item" or node.site.call in ("next", "list")
    return node.site.role == "gather" or (takes_an_item and not node.is_plain)
