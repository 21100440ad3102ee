"""Hears the reports of rewritten code, and keeps the stack of operations that are running.

A failure in here never reaches the script. It is written down as something that was not recorded.
"""

from __future__ import annotations

import builtins
import os
import sys
import threading
from typing import Any, Callable, TypeVar

from ...common.libraries import USER
from .callees import PYTHON, Callee
from .captures import is_capturing_a_cuda_graph
from .expressions import TRACER
from .gates import Gates
from .generators import generator_states
from .log import Log
from .operation import Operation
from .scribe import Scribe
from .sites import SITES
from .threads import Threads

V = TypeVar("V")
_MOST_RETURNS = 32


class _Thread(threading.local):
    def __init__(self, threads: Threads) -> None:
        self.stack: list[Operation] = []
        threads.register(self.stack)
        self.is_busy = False  # reading a value has led into the user's code, such as a `__del__`
        self.loops: dict[str, Operation] = {}  # the start of each loop, by its site
        self.returns: list[int] = []  # that no operation has taken, as for a loop's next item


class Tracer:
    def __init__(self, log: Log, shows_values: bool = False) -> None:
        self.gates = Gates()
        self.scribe = Scribe(log, shows_values)
        self.log = log
        self.is_on = True
        self.is_past_the_first_step = False
        self.hear_of_argument: Callable[[Callee, Any], None] | None = None  # of a library's call
        self._thread = _Thread(self.scribe.threads)

    def start(self) -> None:
        vars(builtins)[TRACER] = self

    def switch_off(self) -> None:
        self.is_on = False

    def begin_test(self, name: str) -> None:
        """Count passes anew, so that each test is compared by itself."""
        self.scribe.begin_test(name)
        self.gates.clear()

    @property
    def line(self) -> str:
        """Where the user's code is running, or ran last."""
        stack = self._thread.stack
        site = stack[-1].site if stack else self.scribe.last_site
        return site.place if site else ""

    def note_write(self, path: Any) -> None:
        stack = self._thread.stack
        if stack and isinstance(path, (str, os.PathLike)) and len(stack[-1].written) < 32:
            stack[-1].written.append(os.path.abspath(path))

    # Rewritten code calls the rest.

    def begin(self, site_id: str) -> Operation | None:
        thread, site = self._thread, SITES.get(site_id)
        stack = thread.stack
        if site is None or thread.is_busy or not self.is_on:
            return None
        frame = id(sys._getframe(1))
        outer = stack[-1] if stack else None
        is_called_by_it = outer is not None and outer.frame != frame
        if outer and is_called_by_it and outer.is_muting:
            return None
        track = self.scribe.track_of(site)
        if track is None:
            return None
        operation = Operation(site, track, frame)
        if outer:
            is_a_library = outer.callee.library != USER and not outer.is_plain
            operation.within = outer if is_called_by_it and is_a_library else outer.within
        operation.model_calls = self.scribe.model_calls
        operation.loose_returns = len(thread.returns)
        stack.append(operation)
        return operation

    def operand(self, site_id: str, position: int, value: V) -> V:
        thread = self._thread
        stack = thread.stack
        if not stack or stack[-1].site.id != site_id or thread.is_busy:
            return value
        operation = stack[-1]
        if operation.frame != id(sys._getframe(1)):
            return value  # a pass that is skipped, inside one that is not
        thread.is_busy = True
        try:
            if not _must_not_look():
                operation.take(position, value, self.scribe.seen, self.scribe.origins)
                self._prepare(operation, position, value)
        except Exception as error:
            self._give_up(operation, error)
        finally:
            thread.is_busy = False
        return value

    def end(self, operation: Operation | None, result: V) -> V:
        if operation is not None:
            self._close(operation, result, None)
        return result

    def finish(self, site_id: str, result: Any) -> None:
        """End an operation that is a statement."""
        frame = id(sys._getframe(1))
        for operation in reversed(self._thread.stack):
            if operation.frame == frame:
                if operation.site.id == site_id:
                    self._close(operation, result, None)
                return

    def item(self, site_id: str, loop_id: str, value: Any) -> bool:
        """Note the next item of a loop. It is true, as it stands among a comprehension's tests."""
        thread = self._thread
        loop = thread.loops.get(loop_id)
        if loop is None or (thread.stack and thread.stack[-1].is_muting):
            return True
        operation = self.begin(site_id)
        if operation:
            operation.continue_from(loop, thread.returns)
            thread.returns = []
            self._close(operation, value, None)
        return True

    def forget_looks(self) -> None:
        """Hear that a statement which is not followed has changed something in place."""
        self.scribe.seen.forget()

    def raised(self) -> None:
        """End the operations of the calling frame, one of which has raised."""
        stack, frame = self._thread.stack, id(sys._getframe(1))
        own = [place for place, operation in enumerate(stack) if operation.frame == frame]
        if own and not self._thread.is_busy:
            self._close(stack[-1], None, sys.exc_info()[0])
            del stack[own[0] :]

    def abandon(self, error: type | None) -> None:
        """End all operations, after an exception has left the script or a notebook's cell."""
        stack = self._thread.stack
        if stack:
            self._close(stack[-1], None, error)
            stack.clear()

    def _prepare(self, operation: Operation, position: int, value: Any) -> None:
        if operation.site.kind != "call":
            return
        callee = operation.callee
        is_from_a_library = callee.library not in (PYTHON, USER)
        if self.hear_of_argument and position and callee.library != USER:
            self.hear_of_argument(callee, value)
        # The states are taken after the last operand, since the operands may draw too.
        is_last = position == operation.site.positionals + len(operation.site.keywords)
        if is_last and (is_from_a_library or callee.name.startswith("random.")):
            operation.generators = generator_states()
        # The hooks on modules name the layer, and reading each of a model's values twice is slow.
        if position == 0 and self.is_past_the_first_step and callee.name.endswith("()"):
            operation.is_muting = issubclass(type(value), sys.modules["torch"].nn.Module)

    def _close(self, operation: Operation, result: Any, error: type | None) -> None:
        thread = self._thread
        stack = thread.stack
        while stack and stack.pop() is not operation:
            pass
        thread.is_busy = True
        try:
            if _must_not_look():
                return
            returned = self.scribe.note(operation, result, error)
            del thread.returns[operation.loose_returns :]
            if operation.site.kind == "iterate":
                thread.loops[operation.site.id] = operation
            elif operation.site.kind == "return":
                thread.returns += returned[: _MOST_RETURNS - len(thread.returns)]
                if stack and len(stack[-1].returned) < _MOST_RETURNS:
                    stack[-1].returned += [x for x in returned if x not in stack[-1].returned]
        except Exception as failure:
            self._give_up(operation, failure)
        finally:
            operation.operands = []
            thread.is_busy = False

    def _give_up(self, operation: Operation, error: Exception) -> None:
        what = f"a value at {operation.site.place}, where tracing raised {type(error).__name__}"
        if not isinstance(error, RecursionError):  # which the script is about to meet itself
            self.log.leave_out(what, is_limit=False)


def _must_not_look() -> bool:
    """Return whether reading a tensor now would end up in a TorchScript trace or a CUDA graph."""
    torch = sys.modules.get("torch")
    if torch is None or "jit" not in vars(torch) or "cuda" not in vars(torch):
        return False
    return bool(torch._C._get_tracing_state()) or is_capturing_a_cuda_graph(torch)
