"""Turns the roots of two traces' differences into findings, and says what was not compared."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from ...common.tracing import AN_OBJECT, NOTHING, OUTSIDE
from ...diagnose.results import has_reduced_precision
from ...findings import Finding, Suspect, listing, unverified
from ...fingerprint.trace import Trace
from ..summaries import OTHER_KEY
from ..suspects import Evidence
from . import words
from .causes import Cause
from .consequences import matters
from .flow import Flow, Models
from .pairing import Node, mark_other_lengths, paired

_MOST_REACHED = 3
_FIND_WHAT_VARIES = "if it varies by itself, record both sides with --twice"


class TraceComparison:
    """`are_whole` says that both runs reached their end."""

    def __init__(
        self, a: Trace, b: Trace, evidence: Evidence, models: Models, are_whole: bool
    ) -> None:
        self.a, self.b, self.evidence = a, b, evidence
        is_reduced = has_reduced_precision(evidence.a) or has_reduced_precision(evidence.b)
        self.nodes = paired(a, b, is_reduced)
        if are_whole:
            mark_other_lengths(self.nodes, a, b)
        self.flow = Flow(self.nodes, models, self._has_changed)
        self.roots: list[tuple[Cause, Finding]] = []  # in the order in which they ran
        found = [(cause, self._finding(cause)) for cause in self.flow.roots]
        harmful = {finding.call for _, finding in found if finding.code == "drift"}
        shown = set()
        for cause, finding in found:
            if finding.code == "harmless" and finding.call in harmful:
                continue  # it is harmless on one path only
            key = finding.subject, finding.severity, finding.cause
            if key not in shown:
                shown.add(key)
                self.roots.append((cause, finding))

    @property
    def errors(self) -> list[tuple[Cause, Finding]]:
        return [(cause, finding) for cause, finding in self.roots if finding.severity == "error"]

    def outcomes(self) -> Iterator[Finding]:
        """Yield a finding for each test that ended otherwise, unless a root in it says why."""
        explained = {node.test for cause, _ in self.errors for node in cause.reached}
        for test, before in self.a.outcomes.items():
            after = self.b.outcomes.get(test, before)
            if before != after and not {before, after} <= {"passed", "failed"}:
                yield Finding("not-measured", test, f"{before} → {after}")
            elif before != after and test not in explained:
                yield Finding("drift", test, f"{before} → {after}", impact="exception")
        if lone := sorted(self.a.outcomes.keys() ^ self.b.outcomes.keys()):
            yield Finding("not-measured", listing(lone), "ran on one side only")

    def doubts(self, script: str) -> Iterator[Finding]:
        edited = [node for node in self.nodes if node.state == "unknown" and node.has_other_code]
        if edited:
            files = listing(sorted({node.source.file for node in edited}))
            yield unverified(files, f"not all could be compared: {OTHER_KEY.reason}", OTHER_KEY.fix)
        compared, excused = self._sites_with_results()
        if len(excused) > len(compared):
            reasons = " or ".join(sorted(set(excused.values())))
            message = f"most of what it computes depends on {reasons}, and so was not compared"
            yield unverified(script, message, "seed it, or compare a part that is repeatable")

    def magnified_rounding(self) -> Finding | None:
        """Return the first operation that makes a large difference of rounding."""
        is_printed = any(n.differs and n.site.role == "output" for n in self.flow.rounding.reached)
        for node in sorted(self.flow.rounding.reached, key=lambda each: each.order):
            if (
                node.differs
                and self.flow.causes.kinds_at(node) == {"rounding"}
                and not node.is_plain
            ):
                message = f"{words.what_differs(node)}, from inputs that differ by rounding"
                finding = self._at(node, "rounding", message)
                is_suspect = is_printed and self._has_changed(node) and node.b.model != "trained"
                return finding.given("in a changed library") if is_suspect else finding
        return None

    def counts(self) -> dict[str, int]:
        ran = {node.place for node in self.nodes}
        lines = sum(len(source.lines) for source in self.b.sources)
        excused = set()
        for node in self.nodes:
            if node.state != "same" and "excuse" in self.flow.causes.kinds_at(node):
                excused.add(node.place)
        states = Counter(node.state for node in self.nodes if _has_a_result(node))
        return {
            "recorded": states["same"] + states["rounding"] + states["form"],
            "lines": max(lines, len(ran)),
            "lines_run": len(ran),
            "lines_varying": len(excused),
        }

    def _sites_with_results(self) -> tuple[set[str], dict[str, str]]:
        """Return the library calls that were compared, and the excuse of those that were not."""
        compared, excused = set(), {}
        for node in self.nodes:
            if set(node.site.libraries) <= {"python"} or not _has_a_result(node):
                continue
            reasons = [
                cause.reason for cause in self.flow.causes.at[node] if cause.kind == "excuse"
            ]
            if node.differs and reasons:
                excused[node.site.id] = reasons[0]
            elif node.state != "alone":
                compared.add(node.site.id)
        return compared - excused.keys(), excused

    def _finding(self, cause: Cause) -> Finding:
        node = cause.node
        blamed = cause.form.node if cause.form and self._is_due_to_form(cause) else node
        finding = self._at(blamed, "drift", self._message(cause, blamed))
        if not matters(cause, self.flow.causes):
            finding = replace(finding, code="harmless")
            return finding.given("a value differs") if cause.kind in ("call", "record") else finding
        finding = replace(finding, reaches=self._reaches(cause, blamed))
        if cause.kind == "outside":
            return replace(finding, fix="give both runs the same input")
        return self._with_blame(finding, blamed, cause)

    def _at(self, node: Node, code: str, message: str) -> Finding:
        difference = node.difference
        return Finding(
            code,
            node.place,
            message,
            f"{node.site.call} at {node.place}",
            gap=difference.gap if difference else None,
            impact=difference.impact if difference else "",
            line=node.line,
        )

    def _message(self, cause: Cause, blamed: Node) -> str:
        node = cause.node
        phrases = [words.what_differs(blamed)]
        if cause.kind not in ("outside", "unseen"):
            phrases += filter(None, [words.objects_used(blamed)])
        if blamed is not node:
            phrases.append(f"so that {node.site.call} at {node.place} gives another result")
        elif cause.form and cause.form.node.place != node.place:
            phrases.append(f"on input whose form changed at {cause.form.node.place}")
        if cause.kind == "outside":
            what = node.site.role if node.site.role in OUTSIDE else "a file"
            change = f": {phrases[0]}" if node.differs else ""
            phrases = [f"an input from outside differs, {what}{change}"]
        elif cause.kind == "draws":
            phrases = ["draws other random numbers from a generator in the same state"]
        elif cause.kind == "unseen":
            phrases.append("from a change in one of those passes, or in code that was not traced")
        tests = list(dict.fromkeys(each.test for each in cause.starts if each.test))
        if tests:
            phrases.append(f"in {listing(tests)}")
        if node.b.stream.startswith("rank"):
            phrases.append(f"on {node.b.stream}")
        return ", ".join(phrases)

    def _is_due_to_form(self, cause: Cause) -> bool:
        """Return whether the form of a call's input is to blame, and not the call."""
        node = cause.node
        if not self._has_changed(node):
            return True
        has_one_part = [len(each.b.values) <= 2 for each in node.sources if each.state == "form"]
        return any(has_one_part) and not words.other_defaults(node)

    def _reaches(self, cause: Cause, blamed: Node) -> tuple[str, ...]:
        differing = sorted((n for n in cause.reached if n.differs), key=lambda n: n.order)
        places = list(dict.fromkeys(n.place for n in differing if n.place != blamed.place))
        reached = places[:_MOST_REACHED]
        if len(places) > len(reached):
            reached.append(f"{len(places) - len(reached)} more lines")
        if any(node.site.role == "output" for node in differing):
            reached.append("what the script prints or writes")
        elif any(node.b.writes for node in cause.reached):
            reached.append("a file that the script writes")
        return tuple(reached)

    def _with_blame(self, finding: Finding, node: Node, cause: Cause) -> Finding:
        suspects = self.suspects(node, looks_upstream=cause.kind == "unseen")
        defaults = words.other_defaults(node)[:2]
        why, steps = [], []
        for function, name, before, after in defaults:
            was = f"went from {before} to" if before else "is now"
            why.append(f"{function}'s default for `{name}` {was} {after}")
            steps.append(f"pass {name}={before}" if before else f"pass `{name}` yourself")
        if suspects and suspects[0].is_release and suspects[0].name in self.evidence.a.packages:
            name = suspects[0].name
            steps.append(f"pin {name}=={self.evidence.a.packages[name].version}")
        if suspects and suspects[0].is_hardware:
            steps.append("use a stable sort or an explicit dtype, if it has ties or integers")
        if not any(not each.is_guess for each in suspects):
            steps.append(_FIND_WHAT_VARIES)
        finding = replace(finding, suspects=suspects, known="; ".join(why), fix=", or ".join(steps))
        if self.evidence.only_the_machine_differs_among(suspects) and not node.is_plain:
            return finding.given("left to the hardware")
        return finding

    def suspects(self, node: Node, looks_upstream: bool = False) -> tuple[Suspect, ...]:
        others = words.upstream_of(node) if looks_upstream else words.makers_of_its_objects(node)
        libraries = [*node.site.libraries, *node.site_a.libraries]
        libraries += [library for other in others for library in other.site.libraries]
        libraries = libraries or ["python"]
        in_order = sorted(dict.fromkeys(libraries), key=lambda library: library == "python")
        suspects = self.evidence.suspects_of_a_call(tuple(in_order))
        if node.has_other_code:
            return (*suspects, Suspect("your code", "it differs between the two sides"))
        return suspects

    def _has_changed(self, node: Node) -> bool:
        return any(not suspect.is_guess for suspect in self.suspects(node))


def _has_a_result(node: Node) -> bool:
    return node.b.shape not in (NOTHING, AN_OBJECT)
