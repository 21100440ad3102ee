"""Finds where the first NaN or infinity arises, going forward or backward."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

from .journal import Journal


def is_spoilt(tensor: Any) -> bool:
    """Return whether it holds NaN or plus infinity. Minus infinity is how a mask says never."""
    if not tensor.is_floating_point() or not _stored_values(tensor).numel():
        return False
    highest = _stored_values(tensor).max().item()
    return bool(math.isnan(highest) or highest == math.inf)


class NonFiniteWatcher:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.is_found = False
        self.scales_gradients = False  # a GradScaler overflows on purpose, and skips those steps
        self._suspect: tuple[Any, str] | None = None
        self._last_checked: Any = None

    def report(self, name: str, phase: str) -> None:
        if not self.is_found:
            self.is_found = True
            found = {"name": name, "step": self.journal.step, "phase": phase}
            self.journal.write("non_finite", found)
            if self.journal.options.watch:
                self.journal.stop()

    def before_layer(self, name: str, inputs: list[Any]) -> None:
        self._follow_gradients(inputs, name)

    def after_layer(self, name: str, inputs: list[Any], outputs: list[Any]) -> None:
        if not self.is_found and any(map(is_spoilt, outputs)):
            # A layer that works in place has overwritten its input, but makes no NaN of its own.
            self.report(name, "input" if any(map(is_spoilt, inputs)) else "forward")
        self._follow_gradients(outputs, f"the operation after {name}")

    def before_backward(self, losses: list[Any]) -> None:
        if any(map(is_spoilt, losses)) and not self.scales_gradients:
            self.report("the loss", "forward")

    def after_backward(self, gradients: list[tuple[str, list[Any]]]) -> None:
        """Report a bad gradient only if it reached a weight. One that was masked does no harm."""
        suspect, self._suspect, self._last_checked = self._suspect, None, None
        if self.is_found or self.scales_gradients:
            return
        for name, own in gradients:
            if not all(map(_is_finite, own)):
                self.report(suspect[1] if suspect else name, "backward")
                return

    def _follow_gradients(self, tensors: list[Any], name: str) -> None:
        for tensor in tensors:
            if tensor.grad_fn is not None and not self.is_found:
                tensor.register_hook(partial(self._check_gradient, name))

    def _check_gradient(self, name: str, gradient: Any) -> None:
        """A tensor's hooks fire in the order of their making, so the last is its consumer's."""
        if gradient is None or self.scales_gradients:
            return
        with self.journal.guarding("a layer's gradient"):
            if self._suspect:
                is_suspect = self._suspect[0] is gradient
            else:
                is_suspect = gradient is not self._last_checked and not _is_finite(gradient)
            if is_suspect:
                self._suspect = gradient, name
            self._last_checked = gradient


def _is_finite(tensor: Any) -> bool:
    values = _stored_values(tensor)
    # The sum is quicker to take, but it may overflow.
    return math.isfinite(abs(values.sum().item())) or bool(values.isfinite().all())


def _stored_values(tensor: Any) -> Any:
    return tensor.detach()._values() if tensor.is_sparse else tensor.detach()
