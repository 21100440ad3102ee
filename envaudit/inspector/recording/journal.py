"""Where a run is written down: a line at a time, so that a crash loses none.

Each process has a file of its own for what it observes, and all share one for what they could not.
"""

from __future__ import annotations

import json
import os
import sys
import time
from collections import Counter
from contextlib import contextmanager, suppress
from typing import Any, Iterator, NamedTuple

from ...values import private
from ..facts.distributions import third_party_modules
from ..wire import write_all
from .callers import key_of_the_calling_code
from .generators import generator_states

GAVE_UP = 113  # an exit status that scripts are unlikely to use
EVENTS, OMISSIONS = "events", "omissions"  # the files' names; a worker's has its stream added
MOST_EVENTS_IN_A_STEP = 3000
_LOADERS_FOLLOWED = 8
# Calls of a model before any training may be a warm-up, so the script may go on for this long.
_MOST_WARM_UP_CALLS, _MOST_WARM_UP_SECONDS = 1000, 60


class Options(NamedTuple):
    folder: str
    steps: int
    watch: bool
    events: int  # stop after this many, unless 0
    originals: str  # the folder for copies of the files that the script changes
    destination: str  # the file that the recording will replace, if there is one


class Journal:
    def __init__(self, options: Options, loader: int | None) -> None:
        """`loader` is None in the script's own process."""
        self.options = options
        self.owner = os.getpid() if loader is None else None
        self.loader = loader or 0  # how many DataLoader iterations have begun
        self.step = 0
        self._events = self._events_in_step = 0
        self._passes: Counter[tuple[str, ...]] = Counter()
        self._generators: dict[str, list[str]] = {}
        self._files: dict[str, int] = {}
        self._omissions: set[str] = set()
        self._end_of_warm_up: float | None = None

    @property
    def in_main_process(self) -> bool:
        return os.getpid() == self.owner

    @property
    def is_past_the_last_step(self) -> bool:
        return self.step >= self.options.steps

    def stream(self) -> str | None:
        """Return "" in the script's own process, a name in a DataLoader's worker, or else None.

        It is None everywhere once the last step has been recorded.
        """
        if self.is_past_the_last_step:
            return None
        if self.in_main_process:
            return ""
        worker = loader_worker()
        if worker and self.loader > _LOADERS_FOLLOWED:
            self.leave_out(
                f"reads in workers, after the first {_LOADERS_FOLLOWED} DataLoader passes"
            )
            return None
        return f"{self.loader}.{worker.id}" if worker else None

    def observe(self, kind: str, where: str, call: str, value: Any, **details: Any) -> None:
        """Write down an observation of a value. `details` are its other fields."""
        stream = self.stream()
        if stream is None:
            return
        if kind in ("read", "batch", "layer"):
            if self._events_in_step >= MOST_EVENTS_IN_A_STEP:
                self.leave_out(
                    f"reads and layers after the first {MOST_EVENTS_IN_A_STEP} of a step"
                )
                return
            self._events_in_step += 1
        # Each pass has a key of its own, or one value that is known would give away the others.
        site = (stream, kind, where, call)
        self._passes[site] += 1
        key = key_of_the_calling_code().for_label(*site, self._passes[site])
        fields = {"kind": kind, "where": where, "call": call, "library": "torch", **details}
        fields.update(values=private.summarise(value, key), step=self.step, stream=stream)
        if not stream:
            fields["generators"] = self._changed_generators()
        self.write("event", fields, EVENTS + stream)
        self._events += 1
        if not stream and self._events == self.options.events:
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
            with suppress(FileNotFoundError):  # this process has outlived the recording
                self.write("omission", [what, is_limit], OMISSIONS)

    def write(self, tag: str, content: object, file: str = EVENTS) -> None:
        if file not in self._files:
            path = os.path.join(self.options.folder, file)
            self._files[file] = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        line = json.dumps([tag, content], ensure_ascii=False) + "\n"
        write_all(self._files[file], line.encode(errors="replace"))  # a name may be no valid text

    def begin_loader(self) -> None:
        self.loader += 1
        if self.stream() == "":
            self.write("loader", self.loader)

    def begin_training(self) -> None:
        """Count steps anew, since those so far were a warm-up."""
        self.step = self._events_in_step = 0

    def end_step(self, may_be_warm_up: bool) -> None:
        """Count a step, and stop the script if there is nothing more to wait for."""
        self.step += 1
        self._events_in_step = 0
        if not self.is_past_the_last_step or self.options.watch:
            return
        if may_be_warm_up:
            now = time.monotonic()
            self._end_of_warm_up = self._end_of_warm_up or now + _MOST_WARM_UP_SECONDS
            if self.step < self.options.steps + _MOST_WARM_UP_CALLS and now < self._end_of_warm_up:
                return
            self.leave_out("any training that would have followed these calls of the model")
        self.stop()

    def note_imports(self) -> None:
        if self.in_main_process:
            self.write("imports", third_party_modules())

    def end(self, ending: str, detail: str = "") -> None:
        """Write down how the script ended: the fields of `fingerprint.Recording`."""
        if self.in_main_process:
            steps = self.step if self.options.watch else min(self.step, self.options.steps)
            self.write("end", {"ending": ending, "detail": detail, "steps": steps})

    def stop(self) -> None:
        """Exit at once. An exception would run clean-up code, which may overwrite a checkpoint."""
        self.note_imports()
        self.end("stopped")
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()
        os._exit(0)  # the host ends the workers

    def give_up(self, reason: str) -> None:
        """Tell the host why the run cannot go on, and end this process before it writes."""
        with suppress(OSError):  # on a full disk, the exit status still tells
            self.write("failure", reason)
        os._exit(GAVE_UP)

    def _changed_generators(self) -> dict[str, list[str]]:
        states = generator_states().items()
        changed = {name: state for name, state in states if self._generators.get(name) != state}
        self._generators.update(changed)
        return changed


def loader_worker() -> Any:
    """Return torch's description of this process if it is a DataLoader's worker, or else None."""
    get_worker_info = getattr(sys.modules.get("torch.utils.data"), "get_worker_info", None)
    return get_worker_info() if get_worker_info else None
