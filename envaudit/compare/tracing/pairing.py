"""Lines up the passes of two traces, and says how each pair differs."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from ...common.names import place_in_source
from ...common.tracing import AN_OBJECT, ORDER, POOL
from ...diagnose.tolerance import RECORDED, RECORDED_IN_16_BITS
from ...findings import Line
from ...fingerprint import Observation
from ...fingerprint.trace import Pass, Site, Source, Trace
from ...values.dtypes import is_16_bit_float, is_float
from ..observations import compare_observations
from ..results import EXACT
from ..summaries import Difference

State = Literal["same", "rounding", "form", "differs", "unknown", "alone"]
_OTHER_VALUES = Difference("values", "other values")


@dataclass(eq=False, slots=True)
class Node:
    """A pass as both runs have it. If only one run does, it is `alone`, and `a` is `b`."""

    a: Pass
    b: Pass
    site_a: Site
    site: Site
    source: Source
    test: str
    state: State = "alone"
    difference: Difference | None = None
    inputs_differ: bool = True
    has_other_code: bool = False  # so nothing is known of its inputs
    excuse: str = ""
    order: float = 0
    sources: list["Node"] = field(default_factory=list)
    through: list["Node"] = field(default_factory=list)
    within: "Node | None" = None

    @property
    def place(self) -> str:
        return place_in_source(self.source.file, self.source.cell, self.site.line)

    @property
    def line(self) -> Line:
        return Line(self.source.file, self.site.line, self.source.cell, digest=self.source.digest)

    @property
    def is_plain(self) -> bool:
        """Whether no library has a part in it."""
        return not (self.site.libraries or self.site_a.libraries)

    @property
    def holds(self) -> bool:
        return self.a.holds or self.b.holds

    @property
    def differs(self) -> bool:
        return self.state == "differs"


def paired(a: Trace, b: Trace, is_reduced: bool) -> list[Node]:
    """Return a node for each pass of either trace, in the order in which they ran.

    `is_reduced` says that torch computes in reduced precision on either side.
    """
    waiting: dict[Hashable, list[int]] = defaultdict(list)
    for place, each in enumerate(b.passes):
        waiting[_key(b, each)].append(place)
    ambiguous = {key for key, places in waiting.items() if _are_unlike(b, places)}
    of_a: list[Node] = []
    of_b: dict[int, Node] = {}
    order = 0.0
    for before in a.passes:
        key = _key(a, before)
        node = _alone(a, before)
        if candidates := waiting.get(key):
            alike = (each for each in candidates if b.passes[each].result == before.result)
            place = next(alike, candidates[0])
            candidates.remove(place)
            node = of_b[place] = _pair(node, _alone(b, b.passes[place]), is_reduced)
            order = place
            if key in ambiguous:
                node.excuse = node.excuse or ORDER
        node.order = order if node.state != "alone" else order + 0.5
        of_a.append(node)
    for place, after in enumerate(b.passes):
        if place not in of_b:
            of_b[place] = _alone(b, after)
            of_b[place].order = place
    in_order_of_b = [of_b[place] for place in range(len(b.passes))]
    _link(a, of_a)
    _link(b, in_order_of_b)
    return sorted(dict.fromkeys([*in_order_of_b, *of_a]), key=lambda node: node.order)


def mark_other_lengths(nodes: list[Node], a: Trace, b: Trace) -> None:
    """Have the first item that only one run took from a library's iterator count as differing."""
    lengths_a, lengths_b = _lengths(a), _lengths(b)
    marked = set()
    for node in nodes:
        key = node.site.id, node.test, node.b.stream
        if node.state != "alone" or node.site.kind != "item" or node.is_plain or key in marked:
            continue
        marked.add(key)
        loop_ran_alike = all(other.state != "alone" for other in node.through)
        if loop_ran_alike and node.b.stream != POOL and lengths_a[key] != lengths_b[key]:
            node.state = "differs"
            node.difference = Difference("shape", f"{lengths_a[key]} → {lengths_b[key]} items")


def _lengths(trace: Trace) -> dict[Hashable, int]:
    lengths: dict[Hashable, int] = defaultdict(int)
    for each in trace.passes:
        lengths[trace.sites[each.site].id, trace.tests[each.test], each.stream] += each.count
    return lengths


def _key(trace: Trace, each: Pass) -> Hashable:
    """In a pool a pass goes by its inputs, since work arrives in any order."""
    is_by_inputs = each.stream == POOL and each.size == 1
    label = each.inputs if is_by_inputs else each.first
    return trace.sites[each.site].id, trace.tests[each.test], each.stream, label


def _are_unlike(trace: Trace, places: list[int]) -> bool:
    return len({trace.passes[place].result for place in places}) > 1


def _alone(trace: Trace, each: Pass) -> Node:
    site = trace.sites[each.site]
    source, test = trace.sources[site.source], trace.tests[each.test]
    return Node(each, each, site, site, source, test, excuse=each.excuse)


def _pair(before: Node, node: Node, is_reduced: bool) -> Node:
    a, b = before.a, node.b
    node.a, node.site_a, node.excuse = a, before.site, a.excuse or b.excuse
    if a.count != b.count:
        return node
    node.has_other_code = before.source.key != node.source.key
    if a.written_by != b.written_by and a.written_by and b.written_by and not node.has_other_code:
        node.excuse = ORDER  # it took the run's own files in another order, as they have new names
    has_other_draws = a.draws_before != b.draws_before and a.draws_after != b.draws_after
    node.inputs_differ = a.inputs != b.inputs or has_other_draws
    node.state, node.difference = _compared(node, is_reduced and "torch" in node.site.libraries)
    return node


def _compared(node: Node, is_reduced: bool) -> tuple[State, Difference | None]:
    a, b = node.a, node.b
    if a.error != b.error:
        before, after = (f"raises {each.error}" if each.error else "works" for each in (a, b))
        return "differs", Difference("exception", f"{before} → {after}")
    if a.result == b.result and a.form == b.form and not node.has_other_code:
        return "same", None
    if (a.shape == AN_OBJECT) != (b.shape == AN_OBJECT):
        return "form", Difference("type", f"{a.shape or 'a value'} → {b.shape or 'a value'}")

    def limit(dtype: str) -> float:
        if not is_float(dtype):
            return EXACT
        return RECORDED_IN_16_BITS.layer if is_reduced or is_16_bit_float(dtype) else RECORDED.data

    first, second = (Observation("", "", kind="operation", values=each.values) for each in (a, b))
    _, difference, unmeasured = compare_observations(first, second, limit)
    if node.has_other_code:
        if not difference:
            return ("unknown" if unmeasured or not a.values else "same"), None
    elif a.result == b.result:
        return "form", difference or Difference("type", "another type")
    elif a.rest != b.rest or not (a.values and b.values):
        return "differs", _OTHER_VALUES
    if difference is None:
        return ("unknown" if unmeasured else "rounding"), Difference("", "", 0.0)
    if difference.impact in ("dtype", "type"):
        return "form", difference
    return ("differs" if difference.impact else "rounding"), difference


def _link(trace: Trace, nodes: list[Node]) -> None:
    """Give each node the links that one of the two runs has for it."""

    def found(places: tuple[int, ...], known: list[Node]) -> Iterator[Node]:
        return (nodes[place] for place in places if nodes[place] not in known)

    for each, node in zip(trace.passes, nodes, strict=True):
        node.sources += list(found(each.sources, node.sources))
        node.through += list(found(each.through, node.through))
        node.within = next(found(each.within, []), node.within)
