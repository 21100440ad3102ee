"""Where a run is written down: a line at a time, so that a crash loses none.

Each process has a file of its own for what it observes, and all share one for what they could not.
"""

from __future__ import annotations

import os
import sys
from collections import Counter
from contextlib import contextmanager, suppress
from io import FileIO
from json import dumps
from time import monotonic, monotonic_ns
from typing import Any, Callable, Iterator, NamedTuple, Sequence

from ...common.tracing import POOL
from ...values import private
from ..facts.distributions import third_party_modules
from ..tracing.generators import generator_states
from ..tracing.log import Log
from ..tracing.passes import Bundle
from ..tracing.previews import preview
from ..tracing.tracer import Tracer
from .callers import key_of_the_calling_code

GAVE_UP = 113  # an exit status that scripts are unlikely to use
EVENTS, TRACE, OMISSIONS = "events", "trace", "omissions"  # the files' names, or their beginnings
STEPS_IN_DETAIL = 3
MOST_EVENTS_IN_A_STEP = 3000
# Calls of a model before any training may be a warm-up, so the script may go on for this long.
_MOST_WARM_UP_CALLS, _MOST_WARM_UP_SECONDS = 1000, 60
_MOST_TRAINING_SECONDS = 60
_LONGEST_PREVIEW = 70


class Options(NamedTuple):
    folder: str
    steps: int | None  # stop after this many; if None, only long training is stopped; if 0, nothing
    watch: bool
    shows_values: bool
    events: int  # stop after this many, unless 0
    until: Sequence[Any]  # stop after a site's pass: its id, its test and its count
    originals: str  # the folder for copies of the files that the script changes
    destination: str  # the file that the recording will replace, if there is one
    is_experiment: bool  # all that it does to files will be undone


class Journal:
    def __init__(self, options: Options, is_the_script: bool) -> None:
        self.options = options
        self.is_the_script = is_the_script  # as opposed to a process that it has started
        self.tracer = Tracer(Log(self._write_to_the_trace, self.leave_out), options.shows_values)
        self.may_stop_training: Callable[[], bool] = lambda: True
        self.step = 0
        self._steps_in_detail = options.steps or STEPS_IN_DETAIL
        self._events = self._events_in_step = 0
        self._passes: Counter[tuple[str, ...]] = Counter()
        self._generators: dict[str, list[str]] = {}
        self._omissions: set[str] = set()
        self._end_of_warm_up: float | None = None
        self._end_of_training: float | None = None
        self._has_lost_lines = False
        self.stream, self._trace_file = "", TRACE
        if options.until:
            self.tracer.scribe.after_writing = self._stop_if_far_enough

    def begin_stream(self, name: str) -> None:
        """Go on in a process that the script has started: a rank, or else one of a POOL."""
        self.stream, self.is_the_script = name, False
        self._trace_file = f"{TRACE}{os.getpid()}"
        self.tracer.scribe.begin_stream(name)

    @property
    def is_recording(self) -> bool:
        """Whether what happens inside models is being written down."""
        return self.step < self._steps_in_detail and self.stream != POOL

    def observe(self, kind: str, where: str, call: str, value: Any, **details: Any) -> None:
        """Write down an observation of a value. `details` are its other fields."""
        if not self.is_recording:
            return
        if kind in ("batch", "layer"):
            if self._events_in_step >= MOST_EVENTS_IN_A_STEP:
                self.leave_out(f"layers after the first {MOST_EVENTS_IN_A_STEP} of a step")
                return
            self._events_in_step += 1
        # Each pass has a key of its own, or one value that is known would give away the others.
        site = (self.stream, kind, where, call)
        self._passes[site] += 1
        key = key_of_the_calling_code().for_label(*site[:3], self._passes[site])
        fields = {"kind": kind, "where": where, "call": call, "library": "torch", **details}
        fields.update(values=private.summarise(value, key), step=self.step, stream=self.stream)
        fields.update(generators=self._changed_generators(), line=self.tracer.line)
        if self.options.shows_values and kind in ("batch", "layer", "optimizer"):
            fields["preview"] = preview(value)[:_LONGEST_PREVIEW]
        self.write("event", {**fields, "time": monotonic_ns()}, EVENTS + self.stream)
        self._events += 1
        if self._events == self.options.events:
            self.stop()

    @contextmanager
    def guarding(self, what: str) -> Iterator[None]:
        """Keep a failure of the recorder from stopping the script, and write it down instead."""
        try:
            yield
        except Exception as error:
            self.leave_out(f"{what}, where recording raised {type(error).__name__}", is_limit=False)

    def leave_out(self, what: str, is_limit: bool = True) -> None:
        """Write down, once, something that went unrecorded, by design or not."""
        if what not in self._omissions:
            self._omissions.add(what)
            self.write("omission", [what, is_limit], OMISSIONS)

    def write(self, tag: str, content: object, file: str = EVENTS) -> None:
        line = dumps([tag, content], ensure_ascii=False, separators=(",", ":")) + "\n"
        # The file is not kept open, since a script may close or count its descriptors.
        try:
            with FileIO(f"{self.options.folder}{os.sep}{file}", "a") as stream:
                stream.write(line.encode(errors="replace"))  # a name may be no valid text
        except FileNotFoundError:
            return  # this process has outlived the recording
        except OSError:
            self._has_lost_lines = True

    def begin_training(self) -> None:
        """Count steps anew, since those so far were a warm-up."""
        self.step = self._events_in_step = 0

    def end_step(self, is_training: bool) -> None:
        """Count a step, and stop the script if there is nothing more to wait for."""
        self.step += 1
        self._events_in_step = 0
        self.tracer.is_past_the_first_step = True
        steps, now = self.options.steps, monotonic()
        if self.options.watch or steps == 0:
            return
        if steps is None:
            if is_training and self.may_stop_training():
                self._end_of_training = self._end_of_training or now + _MOST_TRAINING_SECONDS
                if now > self._end_of_training and not self.is_recording:
                    self.stop()
        elif self.step >= steps:
            if not is_training:
                self._end_of_warm_up = self._end_of_warm_up or now + _MOST_WARM_UP_SECONDS
                if self.step < steps + _MOST_WARM_UP_CALLS and now < self._end_of_warm_up:
                    return
                self.leave_out("any training that would have followed these calls of the model")
            self.stop()

    def close(self) -> None:
        """Write down what is still open. The process is about to end."""
        self.tracer.scribe.flush()
        self.write("imports", third_party_modules())
        if self._has_lost_lines:
            self.leave_out("some values, which could not be written down", is_limit=False)

    def end(self, ending: str, detail: str = "") -> None:
        """Write down how the script ended: the fields of `fingerprint.Recording`."""
        steps = min(self.step, self.options.steps or self.step)
        if self.options.watch:
            steps = self.step
        self.write("end", {"ending": ending, "detail": detail, "steps": steps})

    def stop(self) -> None:
        """Exit at once. An exception would run clean-up code, which may overwrite a checkpoint."""
        self.tracer.scribe.after_writing = None
        self.close()
        self.end("stopped")
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()
        os._exit(0)  # the host ends the workers

    def give_up(self, reason: str) -> None:
        """Tell the host why the run cannot go on, and end this process before it writes."""
        self.write("failure", reason)  # on a full disk, the exit status still tells
        os._exit(GAVE_UP)

    def _write_to_the_trace(self, tag: str, content: object) -> None:
        self.write(tag, content, self._trace_file)

    def _stop_if_far_enough(self, bundle: Bundle) -> None:
        is_there = [bundle.site.id, bundle.fields["test"], bundle.first] == list(self.options.until)
        if is_there and self.is_the_script:
            self.stop()

    def _changed_generators(self) -> dict[str, list[str]]:
        states = generator_states().items()
        changed = {name: state for name, state in states if self._generators.get(name) != state}
        self._generators.update(changed)
        return changed
