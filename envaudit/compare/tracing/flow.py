"""Decides where each difference starts.

A difference starts at a pass whose result differs, and that inherits no other cause.
"""

from collections.abc import Callable
from typing import NamedTuple

from ...common.tracing import (
    A_RECORD,
    MAY_BE_UNSEEDED,
    ORDER,
    OUTSIDE,
    PATH,
    POOL,
    UNSEEDED,
    VARIES,
)
from .causes import Cause, Causes, Kind
from .pairing import Node

_ROOTS = ("call", "unseen", "record", "form", "text", "draws", "outside")
_RANDOM_WORDS = ("sample", "shuffle", "random", "choice", "permut")
# A float that moves this much, from inputs that moved by less than the other, is no rounding.
_A_JUMP, _LAST_BITS = 1e-2, 1e-6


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
        self.causes = Causes(nodes)
        self.rounding, self._layers = Cause("rounding"), Cause("layers")
        self._by_key: dict[tuple[str, str], Cause] = {}
        self._branches: dict[tuple[str, str], Node] = {}  # the latest that differed
        for node in nodes:
            self._start_whatever_it_inherits(node)
        for node in nodes:
            self._start_if_it_inherits_nothing(node)
        for node in nodes:
            if node.differs and not self.causes.at[node]:
                self._start_unseen(node)

    @property
    def roots(self) -> list[Cause]:
        roots = [cause for cause in self._by_key.values() if cause.kind in _ROOTS]
        return sorted(roots, key=lambda cause: cause.node.order)

    def _start_whatever_it_inherits(self, node: Node) -> None:
        if self._is_excused(node):
            self._start(node, "excuse", node.excuse)
        elif node.a.file != node.b.file and node.state != "alone" and not node.has_other_code:
            self._start(node, "excuse" if node.excuse == VARIES else "outside", node.excuse)
        elif node.b.stream == POOL and node.b.size > 1 and node.inputs_differ:
            self._start(node, "excuse", ORDER)
        after = self._models.part_after
        if node.b.model and after is not None and (node.order >= after or node.b.count > 1):
            self.causes.spread(self._layers, node)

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
        kinds = self.causes.kinds_at(node)
        has_other_draws = node.a.draws_after != node.b.draws_after and not node.has_other_code
        if has_other_draws and kinds <= {"form", "rounding"}:
            if node.a.draws_before != node.b.draws_before:
                self._start(node, "excuse", UNSEEDED)
            elif not node.differs and not node.inputs_differ:
                self._start(node, "draws")
        is_unexplained = node.inputs_differ and not node.has_other_code and not self.causes.at[node]
        if is_unexplained and branch in self._branches:
            for cause in list(self.causes.at[self._branches[branch]]):
                self.causes.spread(cause, node)

        kinds = self.causes.kinds_at(node)
        if node.state == "rounding" and "form" not in kinds:
            self.causes.spread(self.rounding, node)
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
                self.causes.spread(self.rounding, node)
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
        forms = [each for each in self.causes.at[node] if each.kind == "form"]
        if forms and len(cause.starts) == 1:
            cause.form = max(forms, key=lambda each: each.node.order)

    def _has_unexplained_inputs(self, node: Node) -> bool:
        is_compared = node.state != "alone" and not node.has_other_code
        return is_compared and node.holds and node.inputs_differ and not self.causes.at[node]

    def _jumps(self, node: Node) -> bool:
        """Return whether a changed library has made far more of rounding than rounding can."""
        libraries, difference = node.site.libraries, node.difference
        if node.site.kind != "call" or node.b.model == "trained" or difference is None:
            return False
        is_arithmetic = libraries[:1] in ((), ("python",), ("numpy",), ("torch",))
        if is_arithmetic or not self._has_changed(node):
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
            self.causes.spread(real[-1], node)
        else:
            self._start(node, "unseen")

    def _start(self, node: Node, kind: Kind, reason: str = "") -> Cause:
        key = kind, reason or node.site.id
        cause = self._by_key.setdefault(key, Cause(kind, reason=reason))
        cause.starts.append(node)
        self.causes.spread(cause, node)
        return cause


def _kind_of_root(node: Node) -> Kind:
    if node.site.role in OUTSIDE:
        return "outside"
    if node.site.role == "text":
        return "text"
    are_records = node.a.shape.startswith(A_RECORD) and node.b.shape.startswith(A_RECORD)
    return "record" if are_records else "call"
