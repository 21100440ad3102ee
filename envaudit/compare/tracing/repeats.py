"""Learns from a second run in the same environment what varies by itself."""

from msgspec.structs import replace

from ...common.tracing import VARIES
from ...fingerprint.trace import Trace
from .pairing import paired


def with_what_varies(first: Trace, second: Trace) -> Trace:
    """Return the first trace, with an excuse on each site where the second gave something else."""
    varying = set()
    for node in paired(first, second, is_reduced=False):
        if node.differs or node.a.file != node.b.file:
            varying.add((node.site.id, node.test))
    passes = []
    for each in first.passes:
        varies = (first.sites[each.site].id, first.tests[each.test]) in varying
        passes.append(replace(each, excuse=VARIES) if varies else each)
    flaky = {
        test for test, outcome in first.outcomes.items() if second.outcomes.get(test) != outcome
    }
    outcomes = {**first.outcomes, **dict.fromkeys(flaky, "unrepeatable")}
    return replace(first, passes=tuple(passes), outcomes=outcomes)
