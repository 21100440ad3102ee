"""Turns an operation that has ended into a pass of its site, and writes each full bundle."""

from __future__ import annotations

import os
import threading
from collections import UserDict
from hashlib import blake2b
from itertools import count
from typing import Any, Callable, Iterator

from ...common.libraries import USER
from ...common.tracing import (
    A_RECORD,
    AN_OBJECT,
    CLOCK,
    MAY_BE_UNSEEDED,
    NOTHING,
    ORDER,
    PATH,
    POOL,
    UNSEEDED,
)
from . import excuses
from .callees import PYTHON, defaults_left_out, library_of_type
from .gates import EVERY_PASS
from .generators import generator_states
from .links import Links
from .log import Log
from .looks import SCALARS, TIMING, Look, look_at, parts_of
from .operation import CODE_LOOK, Operation, is_code, state_of
from .origins import History, Origins, Seen
from .passes import Bundle, Track
from .previews import column_names, preview
from .sites import Site

_MOST_PARTS, _MOST_PARTS_AFTER_THE_FIRST_PASS = 40, 4  # more are folded, as several passes are


class Scribe:
    def __init__(self, log: Log, shows_values: bool) -> None:
        self.log, self.shows_values = log, shows_values
        self.origins, self.seen = Origins(), Seen()
        self.model_calls = 0  # of torch modules that have weights
        self.has_trained = False
        self.last_site: Site | None = None
        self.after_writing: Callable[[Bundle], None] | None = None
        self._test = ""
        self.begin_stream("")

    def begin_stream(self, name: str) -> None:
        """Start afresh in a new process. `name` is "", POOL, or a rank's."""
        self._stream, self._main_thread = name, threading.get_ident()
        self._numbers: Iterator[int] = count(int.from_bytes(os.urandom(7), "big") + 1)
        self._lock = threading.RLock()
        self._tracks: dict[tuple[str, bool], Track] = {}
        self._open: dict[int, Bundle] = {}
        self._described: dict[str, dict[str, str]] = {}  # the defaults of each site that is written

    def begin_test(self, name: str) -> None:
        self.flush()
        self._test, self._tracks, self.seen.is_trusted = name, {}, True

    def flush(self) -> None:
        with self._lock:
            for bundle in list(self._open.values()):
                self._write(bundle, bundle.first)

    def track_of(self, site: Site) -> Track | None:
        """Return the track for a pass that begins, or None if the pass is to be skipped."""
        key = site.id, self._is_in_a_pool()
        track = self._tracks.get(key) or self._tracks.setdefault(
            key, Track(bool(self._test), key[1])
        )
        is_skipped = track.skips()
        if is_skipped or track.begun == EVERY_PASS:
            self.seen.is_trusted = False
            self.log.leave_out("some passes of lines that run very often, or on very much data")
        return None if is_skipped else track

    def note(self, operation: Operation, result: Any, error: type | None) -> list[int]:
        """Note how an operation ended, and return the passes that its result comes from."""
        site = operation.site
        self.last_site = site
        if site.kind == "attribute" and not error and _is_bookkeeping(operation, result):
            return []
        results = [] if error else self._results(operation, result)
        with self._lock:
            links = Links(self.origins, operation)
            links.follow_operands()
            if site.kind == "return" and not self._is_in_a_pool():
                return list(filter(None, (*links.sources, *links.through)))
            bundle = self._bundle_of(operation)
            self._add(operation, bundle, links, results, error)
        return [bundle.number]

    def _is_in_a_pool(self) -> bool:
        return self._stream == POOL or threading.get_ident() != self._main_thread

    def _bundle_of(self, operation: Operation) -> Bundle:
        if operation.bundle is None:
            operation.bundle = operation.track.next_bundle(
                operation.site, operation.is_plain, self._numbers
            )
        return operation.bundle

    def _results(self, operation: Operation, result: Any) -> list[tuple[str, Any, Look]]:
        """Return the name, value and look of what it gave, and of each operand that it changed."""
        site, operands = operation.site, operation.operands
        if site.kind in ("return", "test", "iterate"):
            return [("", result, operands[0].look)] if operands and site.kind != "iterate" else []
        if excuses.role_of(operation.callee.name) == "output":
            return [(f"input {n}", None, each.look) for n, each in enumerate(operands) if n]
        results = []
        if not operation.is_plain and operation.may_have_changed_its_operands(result):
            results = operation.changes(self.seen)
        if result is None and (results or site.is_discarded or site.kind == "store"):
            return results
        for index, (_, value, look) in enumerate(results):
            if value is result:
                return [("", value, look), *results[:index], *results[index + 1 :]]
        return [("", result, self._look_at_result(operation, result)), *results]

    def _look_at_result(self, operation: Operation, result: Any) -> Look:
        if type(result) in SCALARS:
            return look_at(result)
        if is_code(result) and type(result).__name__ != "function":
            return CODE_LOOK
        look = self.seen.get(result) if operation.is_plain else None
        if look is None:
            look = look_at(result, operation.is_thorough())
            operation.track.work += look.work
            operation.remember(result, look, self.seen, operation.whole_of(result, look))
        return look

    def _add(
        self,
        operation: Operation,
        bundle: Bundle,
        links: Links,
        results: list[tuple[str, Any, Look]],
        error: type | None,
    ) -> None:
        site, fields, number = operation.site, bundle.fields, bundle.number
        if not bundle.count:
            self._start(operation, bundle)
        is_read = not excuses.takes_a_path_apart(operation.callee)
        written = (
            links.follow_files(bundle, is_read) if operation.files or operation.written else []
        )
        tokens = [operand.look.token for operand in operation.operands]
        if fields.get("stream") == POOL:  # where inputs are all that tells one pass from another
            tokens += links.labels
        inputs = blake2b(b"\0".join(tokens), digest_size=12).digest()

        holds = bool(links.histories or written) or site.kind == "iterate"
        if operation.generators is not None:
            holds = links.follow_generators(bundle, generator_states()) or holds
        if links.follow_weights(number, self.model_calls != operation.model_calls):
            fields["model"] = "trained" if self.has_trained else "untrained"
            holds = True
        made = None
        for name, value, look in results:
            if not name:
                links.follow_result(look)
            if value is not None and look is not CODE_LOOK:
                made = links.note_result(value, look, number, inputs) or made
                holds = holds or bool(look.objects)
        if written:
            links.note_written(written, made or History(number))
            fields["writes"] = True
        for history in links.histories:
            history.latest = number
        for name in site.binds:
            self.origins.names[name] = number

        if holds:
            fields["holds"] = True
        if error:
            fields["error"] = error.__name__
        excuse = self._excuse(operation, links, results)
        if excuse:
            fields["excuse"] = excuse
        if links.histories and _has_changed_its_receiver(operation, results):
            fields["changes"] = True
        if operation.within:
            fields["within"] = [self._bundle_of(operation.within).number]
        bundle.link(links.sources, links.through)
        bundle.add(inputs, [look for _, _, look in results])
        self._keep(operation, bundle, results)
        if bundle.count == bundle.size:
            self._write(bundle, self._label(operation, bundle, inputs))

    def _start(self, operation: Operation, bundle: Bundle) -> None:
        self._open[bundle.number] = bundle
        stream = POOL if self._is_in_a_pool() else self._stream
        bundle.fields.update(site=self._describe(operation), test=self._test, stream=stream)

    def _describe(self, operation: Operation) -> str:
        """Write down a site with what it calls, once, and return the name that it goes by."""
        site, callee = operation.site, operation.callee
        libraries = [callee.library] if callee.library not in (PYTHON, USER) else []
        libraries += [each for each in operation.libraries if each not in libraries]
        name = " ".join((site.id, callee.name, *libraries))
        if name not in self._described:
            is_a_call = site.kind == "call" and not operation.is_plain
            defaults = self._described[name] = defaults_left_out(site, callee) if is_a_call else {}
            fields = {
                "as": name,
                "id": site.id,
                "source": [site.source.file, site.source.cell],
                "line": site.line,
                "kind": site.kind,
                "call": _shown_name(operation),
                "libraries": [] if operation.is_plain else libraries or [PYTHON],
                "role": "text" if site.kind == "text" else excuses.role_of(callee.name),
                "decides": site.decides,
                "defaults": defaults,
            }
            self.log.write("site", fields)
        return name

    def _excuse(
        self, operation: Operation, links: Links, results: list[tuple[str, Any, Look]]
    ) -> str:
        site, callee, operands = operation.site, operation.callee, operation.operands
        excuse = excuses.excuse_of(callee.name)
        if results and not excuse:
            excuse = excuses.excuse_by_value(results[0][1])
        if excuse:
            return excuse
        for operand in operands:
            look = operand.look
            if look.has_a_place and excuses.takes_a_path_apart(callee):
                return PATH
            if look.has_a_set and (
                callee.library == PYTHON or not (results and results[0][2].objects)
            ):
                return ORDER
            if look.has_timings and (site.kind != "subscript" or TIMING.fullmatch(site.label)):
                return CLOCK
        if site.kind != "call":
            return ""
        if operation.is_plain:  # threads that fill one list
            is_shared = links.histories and self._stream != POOL and self._is_in_a_pool()
            return ORDER if is_shared else ""
        if excuses.is_unseeded(callee, any(each.look.token != b"none" for each in operands[1:])):
            return UNSEEDED
        defaults = self._described.get(self._describe(operation), {})
        return MAY_BE_UNSEEDED if excuses.leaves_out_a_seed(site, defaults) else ""

    def _keep(
        self, operation: Operation, bundle: Bundle, results: list[tuple[str, Any, Look]]
    ) -> None:
        """Keep what a finding would show of a result."""
        if not results:
            bundle.fields["shape"] = NOTHING
        if not results or excuses.role_of(operation.callee.name) == "output":
            return
        _, value, look = results[0]
        if look.is_opaque:
            bundle.fields["shape"] = AN_OBJECT
            return
        if self.shows_values and excuses.role_of(operation.callee.name) != "a variable":
            bundle.show(lambda: preview(value))
            if not bundle.first and not operation.is_plain:
                bundle.fields["columns"] = column_names(value)
        if operation.is_plain or bundle.count > 1:
            return
        bundle.fields["shape"] = _shape_of(value, look)
        if bundle.size == 1:
            parts = []
            for name, value, look in results:
                own = parts_of(value, look)
                parts += [(".".join(filter(None, (name, part.name))), part) for part in own]
            most = _MOST_PARTS_AFTER_THE_FIRST_PASS if bundle.first else _MOST_PARTS
            bundle.parts = parts if len(parts) <= most else []

    def _label(self, operation: Operation, bundle: Bundle, inputs: bytes) -> object:
        """Return what a pass is known by in any run: its count or, in a pool, its inputs."""
        if bundle.fields["stream"] != POOL or bundle.size > 1:
            return bundle.first
        operation.track.with_inputs[inputs] += 1
        if operation.track.with_inputs[inputs] > 1 and bundle.through:
            bundle.fields.setdefault("excuse", ORDER)  # only an object's state sets it apart
        return inputs, operation.track.with_inputs[inputs]

    def _write(self, bundle: Bundle, label: object) -> None:
        self._open.pop(bundle.number, None)
        if bundle.count:
            row = bundle.row((bundle.fields["test"], label))
            row["size"], bundle.parts = bundle.size, []
            self.log.write("pass", row)
            if self.after_writing:
                self.after_writing(bundle)


def _is_bookkeeping(operation: Operation, result: Any) -> bool:
    """Return whether an attribute is only a way to reach something, and computes nothing."""
    if operation.callee.library == USER or not operation.operands:
        return True
    return is_code(result) or operation.callee.name.startswith("sys.std")


def _has_changed_its_receiver(operation: Operation, results: list[tuple[str, Any, Look]]) -> bool:
    receiver = operation.operands[0]
    if operation.is_plain or not receiver.look.is_opaque or not receiver.get:
        return False
    gave_nothing_new = not results or results[0][1] is None or results[0][1] is receiver.get()
    return gave_nothing_new or (
        operation.site.is_method and operation.state != state_of(receiver.get())
    )


def _shown_name(operation: Operation) -> str:
    name = operation.callee.name
    if name == "builtins.":
        return "an f-string" if operation.site.kind == "text" else "your own code"
    return name.replace("builtins.", "")


def _shape_of(value: Any, look: Look) -> str:
    """Return a value's kind and size in a few words, which hold nothing of its content."""
    if look is CODE_LOOK:
        return AN_OBJECT
    kind = type(value)
    if kind.__name__ in ("DataFrame", "Table"):
        return "{} rows × {} columns".format(*value.shape)
    if kind.__name__ == "Series":
        return f"{len(value)} rows"
    if issubclass(kind, list):
        return f"a list of {list.__len__(value)}"
    if kind is tuple:
        return f"a tuple of {len(value)}"
    if issubclass(kind, (dict, tuple, UserDict)) or kind.__name__ == "Namespace":
        return A_RECORD
    is_told_by_its_summary = kind in SCALARS or kind.__module__ in ("numpy", "torch")
    return "" if is_told_by_its_summary or library_of_type(kind) == USER else kind.__name__
