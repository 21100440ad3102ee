"""Turns an operation that has ended into a pass of its site, and writes each full bundle."""

from __future__ import annotations

import os
import threading
from hashlib import blake2b
from itertools import count
from typing import Any, Callable, Iterator

from ...common.tracing import ORDER, POOL
from . import excuses
from .descriptions import Descriptions
from .gates import EVERY_PASS
from .generators import generator_states
from .links import Links
from .log import Log
from .operation import CODE_LOOK, Operation, Result
from .origins import History, Origins, Seen
from .passes import Bundle, Track
from .results import has_changed_its_receiver, is_bookkeeping, keep, results_of
from .sites import Site
from .threads import Threads


class Scribe:
    def __init__(self, log: Log, shows_values: bool) -> None:
        self.log, self.shows_values = log, shows_values
        self.origins, self.seen, self.threads = Origins(), Seen(), Threads()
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
        self._descriptions = Descriptions(self.log)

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
        if site.kind == "attribute" and not error and is_bookkeeping(operation, result):
            return []
        results = [] if error else results_of(operation, result, self.seen)
        with self._lock:
            links = Links(self.origins, operation)
            links.follow_operands()
            if site.kind == "return" and not self._is_in_a_pool():
                return list(filter(None, (*links.sources, *links.through)))
            bundle = self._bundle_of(operation)
            # A worker process cannot tell what the other processes do meanwhile.
            if self.threads.ends_undisturbed(operation) and self._stream != POOL:
                bundle.fields["undisturbed"] = True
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

    def _add(
        self,
        operation: Operation,
        bundle: Bundle,
        links: Links,
        results: list[Result],
        error: type | None,
    ) -> None:
        site, fields, number = operation.site, bundle.fields, bundle.number
        if not bundle.count:
            self._start(operation, bundle)
        written = []
        if operation.files or operation.written:
            written = links.follow_files(bundle, not excuses.takes_a_path_apart(operation.callee))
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
        if links.histories and has_changed_its_receiver(operation, results):
            fields["changes"] = True
        if operation.within:
            fields["within"] = [self._bundle_of(operation.within).number]
        bundle.link(links.sources, links.through)
        bundle.add(inputs, [look for _, _, look in results])
        keep(operation, bundle, results, self.shows_values)
        if bundle.count == bundle.size:
            self._write(bundle, self._label(operation, bundle, inputs))

    def _start(self, operation: Operation, bundle: Bundle) -> None:
        self._open[bundle.number] = bundle
        stream = POOL if self._is_in_a_pool() else self._stream
        site = self._descriptions.of(operation).name
        bundle.fields.update(site=site, test=self._test, stream=stream)
        if stream == POOL:
            bundle.fields["worker"] = f"{os.getpid()} {threading.get_ident()}"

    def _excuse(self, operation: Operation, links: Links, results: list[Result]) -> str:
        excuse = excuses.excuse_for(operation, results[0] if results else None)
        if excuse or operation.site.kind != "call":
            return excuse
        if operation.is_plain:  # threads that fill one list
            is_shared = links.histories and self._stream != POOL and self._is_in_a_pool()
            return ORDER if is_shared else ""
        return excuses.lack_of_a_seed(operation, self._descriptions.of(operation).defaults)

    def _label(self, operation: Operation, bundle: Bundle, inputs: bytes) -> object:
        """Return what a pass is known by in any run: its count or, in a pool, its inputs."""
        if bundle.fields["stream"] != POOL or bundle.size > 1:
            return bundle.first
        operation.track.with_inputs[inputs] += 1
        is_a_variable = excuses.role_of(operation.callee.name) == "a variable"
        if operation.track.with_inputs[inputs] > 1 and bundle.through and not is_a_variable:
            bundle.fields["repeats"] = True  # only an object's state sets it apart
        return inputs, operation.track.with_inputs[inputs]

    def _write(self, bundle: Bundle, label: object) -> None:
        self._open.pop(bundle.number, None)
        if bundle.count:
            row = bundle.row((bundle.fields["test"], label))
            row["size"], bundle.parts = bundle.size, []
            self.log.write("pass", row)
            if self.after_writing:
                self.after_writing(bundle)
