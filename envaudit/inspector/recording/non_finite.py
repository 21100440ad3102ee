"""Finds where the first NaN or infinity arises, forward or backward, keeping nothing from step to step."""

from __future__ import annotations

import math
from functools import partial
from typing import Any, Iterable

from .journal import Journal


def is_spoilt(tensor: Any) -> bool:
    """Minus infinity alone is how masks and log-probabilities say never."""
    if not tensor.is_floating_point() or not tensor.numel():
        return False
    highest = tensor.detach().max().item()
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
            self.journal.write("non_finite", {"name": name, "step": self.journal.step, "phase": phase})
            if self.journal.options.watch:
                self.journal.stop("stopped at a non-finite value")

    def before_layer(self, name: str, inputs: list[Any]) -> None:
        self._follow_gradients(inputs, name)

    def after_layer(self, name: str, inputs: list[Any], outputs: list[Any]) -> None:
        if not self.is_found and any(map(is_spoilt, outputs)):
            # A layer that works in place has overwritten the evidence, but makes no NaN of its own.
            self.report(name, "input" if any(map(is_spoilt, inputs)) else "forward")
        self._follow_gradients(outputs, f"the operation after {name}")

    def before_backward(self, losses: list[Any]) -> None:
        if any(map(is_spoilt, losses)) and not self.scales_gradients:
            self.report("the loss", "forward")

    def after_backward(self, gradients: Iterable[tuple[str, Any]]) -> None:
        suspect, self._suspect, self._last_checked = self._suspect, None, None
        if not self.is_found and not self.scales_gradients:
            name = next((name for name, gradient in gradients if not _is_finite(gradient)), None)
            if name:  # one that is masked before it reaches a weight does no harm
                self.report(suspect[1] if suspect else name, "backward")

    def _follow_gradients(self, tensors: list[Any], name: str) -> None:
        for tensor in tensors:
            if tensor.grad_fn is not None and not self.is_found:
                tensor.register_hook(partial(self._check_gradient, name))

    def _check_gradient(self, name: str, gradient: Any) -> None:
        """One tensor's hooks fire in the order of their making, so the last is that of the layer which consumed it."""
        if gradient is None or self.scales_gradients:
            return
        if (self._suspect is None and gradient is not self._last_checked and not _is_finite(gradient)) or (
            self._suspect and self._suspect[0] is gradient
        ):
            self._suspect = gradient, name
        self._last_checked = gradient


def _is_finite(tensor: Any) -> bool:
    tensor = tensor.detach()._values() if tensor.is_sparse else tensor.detach()
    return math.isfinite(abs(tensor.sum().item())) or bool(tensor.isfinite().all())  # the sum alone may overflow
