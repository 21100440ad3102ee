"""Where events go: a line each, written at once, so that a crash loses none. Each process has a file of its own."""

from __future__ import annotations

import json
import os
import sys
import zlib
from contextlib import suppress
from ctypes import string_at
from typing import Any, NamedTuple

from ..facts.distributions import third_party_modules
from ..wire import write_all

MOST_EVENTS_IN_A_STEP = 3000
GAVE_UP = 113  # an exit status that scripts are unlikely to use
_LOADERS_FOLLOWED = 8
_MERSENNE_BYTES = 24 + 624 * 8  # what follows in torch's state is cached floats, which round


class Options(NamedTuple):
    folder: str
    steps: int
    watch: bool
    events: int  # stop after this many, unless 0
    originals: str  # the folder for copies of the files that the script changes
    destination: str  # the file that the recording will replace, if there is one


class Journal:
    def __init__(self, options: Options, loader: int | None) -> None:
        self.options = options
        self.owner = os.getpid() if loader is None else None
        self.loader = loader or 0  # how many DataLoader iterations have begun
        self.step = 0
        self._events = self._events_in_step = 0
        self._generators: dict[str, str] = {}
        self._files: dict[str, int] = {}

    @property
    def in_main_process(self) -> bool:
        return os.getpid() == self.owner

    def stream(self) -> str | None:
        """Empty in the script's own process, a name in a DataLoader's worker, and None where nothing is recorded."""
        if self.step >= self.options.steps or self._events_in_step >= MOST_EVENTS_IN_A_STEP:
            return None
        if self.in_main_process:
            return ""
        data = sys.modules.get("torch.utils.data")
        worker = data and self.loader <= _LOADERS_FOLLOWED and data.get_worker_info()
        return f"{self.loader}.{worker.id}" if worker else None

    def event(self, kind: str, name: str, values: dict[str, Any], **details: Any) -> None:
        stream = self.stream()
        if stream is None:
            return
        states = {} if stream else generator_states()
        changed = {generator: state for generator, state in states.items() if self._generators.get(generator) != state}
        self._generators.update(changed)
        event = {
            "kind": kind,
            "name": name,
            "step": self.step,
            "values": values,
            "stream": stream,
            "generators": changed,
        }
        self.write("event", {**event, **details}, stream)
        self._events += 1
        self._events_in_step += 1
        if not stream and self._events == self.options.events:
            self.stop("stopped")

    def write(self, tag: str, content: object, stream: str = "") -> None:
        if stream not in self._files:
            self._files[stream] = os.open(
                os.path.join(self.options.folder, f"events{stream}"), os.O_WRONLY | os.O_CREAT | os.O_APPEND
            )
        line = json.dumps([tag, content], ensure_ascii=False) + "\n"
        write_all(self._files[stream], line.encode(errors="replace"))  # a file's name may be no valid text

    def begin_loader(self) -> None:
        self.loader += 1
        if self.stream() == "":
            self.write("loader", self.loader)

    def end_step(self) -> None:
        self.step += 1
        self._events_in_step = 0
        if self.step >= self.options.steps and not self.options.watch:
            self.stop("stopped")

    def note_imports(self) -> None:
        if self.in_main_process:
            self.write("imports", third_party_modules())

    def end(self, ending: str) -> None:
        if self.in_main_process:
            self.write("end", [ending, self.step])

    def stop(self, ending: str) -> None:
        """At once: an exception would run the script's clean-up, which may overwrite a real checkpoint."""
        self.note_imports()
        self.end(ending)
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()
        os._exit(0)  # the host ends the workers

    def give_up(self, reason: str) -> None:
        """Tell the host why the run cannot go on, and end this process before it writes."""
        with suppress(OSError):  # on a full disk, the exit status still tells
            self.write("failure", reason)
        os._exit(GAVE_UP)


def generator_states() -> dict[str, str]:
    """A digest of each global generator. torch's also tell their seed, before the colon."""
    states = {}
    random, numpy_random, torch = (sys.modules.get(name) for name in ("random", "numpy.random", "torch"))
    with suppress(AttributeError):  # a library may be halfway through its import
        if random:
            states["random"] = f"{hash(random.getstate()[1]) & 0xFFFFFFFF:08x}"
        if numpy_random:
            _, key, position, *_ = numpy_random.get_state()
            states["numpy"] = f"{zlib.crc32(key.tobytes(), position):08x}"
        if torch:
            states.update(torch_generator_states(torch))
    return states


def torch_generator_states(torch: Any) -> dict[str, str]:
    states = {"torch": torch.get_rng_state()[:_MERSENNE_BYTES]}
    if torch.cuda.is_initialized():
        states["cuda"] = torch.cuda.get_rng_state()
    seed = zlib.crc32(str(torch.initial_seed()).encode()) & 0xFFFF
    return {
        name: f"{seed:04x}:{zlib.crc32(string_at(state.data_ptr(), len(state))):08x}" for name, state in states.items()
    }
