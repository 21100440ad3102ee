"""Compares two recorded runs: the trace of the user's code, and the inside of its models."""

from typing import NamedTuple

from msgspec.structs import replace

from ..common.libraries import USER
from ..findings import Finding, unverified
from ..fingerprint import Fingerprint, Observation
from .facts import Changes
from .observations import OTHER_FORMAT
from .recordings import Divergence, RunComparison
from .suspects import Evidence
from .tracing import TraceComparison
from .tracing.flow import Models


class Parting(NamedTuple):
    """Where two runs first part: at a pass of the trace, or else at an event inside a model."""

    finding: Finding
    until: tuple[str, str, int] | tuple[()] = ()  # a site's id, a test, and a count of passes
    divergence: Divergence | None = None
    site: str = ""

    @property
    def events(self) -> int:
        """How many events a run needs to show it, or 0."""
        return self.divergence.events_needed if self.divergence else 0

    def recurs(self, runs: "Runs") -> bool | None:
        """Return whether two other runs part here too, or None if they cannot tell."""
        if self.divergence:
            found = runs.layers.divergence
            if found and found.finding.severity == "error":
                return True
            is_unknown = runs.layers.could_not_compare(self.divergence.event)
            return None if is_unknown or runs.b.ending == "failed" else False
        nodes = runs.traces.nodes if runs.traces else []
        states = {node.state for node in nodes if node.site.id == self.site}
        if "differs" in states:
            return True
        return None if states <= {"alone", "unknown"} else False


class Runs:
    def __init__(self, evidence: Evidence, names: tuple[str, str] = ("A", "B")) -> None:
        a, b = evidence.a.recording, evidence.b.recording
        assert a and b
        self.a, self.b, self.evidence = a, b, evidence
        self.layers = RunComparison(evidence.a, evidence.b, names)
        self.are_whole = a.reached_its_end and b.reached_its_end
        self.traces = None
        if a.trace and b.trace:
            self.traces = TraceComparison(
                a.trace, b.trace, evidence, self._models(), self.are_whole
            )

    @classmethod
    def of(cls, a: Fingerprint, b: Fingerprint) -> "Runs":
        """Compare two recordings by themselves, without their probes."""
        return cls(Evidence(Changes(a, b), drifted=[]))

    def first_parting(self) -> Parting | None:
        found = self.divergence
        if found and found.finding.severity != "error":
            found = None
        for cause, finding in self.traces.errors if self.traces else ():
            node = next((each for each in cause.reached if each.differs), cause.node)
            if not found or node.order < found.event.after:
                can_stop_there = not node.b.stream and node.a is not node.b
                until = (node.site.id, node.test, node.b.first) if can_stop_there else ()
                return Parting(finding, until, site=node.site.id)
        return Parting(found.finding, divergence=found) if found else None

    @property
    def divergence(self) -> Divergence | None:
        """Where the models part, unless that only follows from an earlier root in the trace."""
        found = self.layers.divergence
        if found and self.traces:
            for cause, _ in self.traces.errors:
                feeds_a_model = found.event.kind == "batch" or any(n.b.model for n in cause.reached)
                if cause.node.order < found.event.after and feeds_a_model:
                    return None
        return found

    def findings(self) -> list[Finding]:
        """Return what the runs show, the errors in the order in which they arose."""
        timed: list[tuple[float, Finding]] = []
        later = self.layers.doubts
        if self.traces:
            timed += [(cause.node.order, finding) for cause, finding in self.traces.roots]
            later += [*self.traces.outcomes(), *self.traces.doubts(self.b.name)]
            later += filter(None, [self.traces.magnified_rounding()])
        elif self.a.trace or self.b.trace:
            message = f"could not be compared: {OTHER_FORMAT.reason}"
            later = [unverified(self.b.name, message, OTHER_FORMAT.fix)]
        if found := self.divergence:
            timed.append((found.event.after - 0.5, self._blamed(found)))
        if not self.layers.divergence:
            later += [remark.given("values agree") for remark in self.layers.remarks.values()]
        timed.sort(key=lambda pair: pair[0])
        return [*(finding for _, finding in timed), *later]

    def counts(self) -> dict[str, int]:
        counts = self.traces.counts() if self.traces else {"recorded": 0}
        counts["recorded"] += self.layers.agreeing
        return counts

    def _models(self) -> Models:
        found = self.layers.divergence
        # Without events, as for a model in a thread, nothing says whether rounding has entered.
        is_unknown = not self.b.events and bool(self.evidence.suspects_of_a_call(("torch",)))
        return Models(found.event.after if found else None, self.layers.has_rounded or is_unknown)

    def _blamed(self, divergence: Divergence) -> Finding:
        """Add the suspects, and the user's line, to the point where two models part."""
        finding, event = divergence.finding, divergence.event
        if event.line:
            finding = replace(finding, message=f"{finding.message}, under {event.line}")
            nodes = self.traces.nodes if self.traces else []
            lines = (node.line for node in nodes if node.place == event.line)
            finding = replace(finding, line=next(lines, None))
        if finding.code not in ("drift", "generator") or divergence.is_other_file:
            return finding
        on_accelerator = event.device != "cpu"
        if not self.traces:
            libraries = (
                [event.library, USER] if event.kind == "read" else [event.library, "torch", USER]
            )
            return replace(
                finding, suspects=self.evidence.suspects_among(libraries, on_accelerator)
            )
        suspects = self.evidence.suspects_among(self._libraries_around(event), on_accelerator)
        return replace(finding, suspects=suspects)

    def _libraries_around(self, event: Observation) -> list[str]:
        """Return the libraries of a module, of torch, and of the call that the module ran in."""
        assert self.traces
        libraries = [event.library, "torch"]
        libraries += [each.library for each in self.b.events if each.is_outermost]
        for node in self.traces.nodes:
            if node.place == event.line:
                libraries += node.site.libraries
        return [each for each in dict.fromkeys(libraries) if each not in (USER, "python")]
