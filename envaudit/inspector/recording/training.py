"""Records batches, weights, each module's output, gradients and updates, and decides where a step ends."""

from __future__ import annotations

import math
import threading
from collections import Counter
from contextlib import suppress
from typing import Any, Callable, Iterator
from weakref import ref

from ..parts import leaves
from .journal import Journal, torch_generator_states
from .naming import Names
from .non_finite import NonFiniteWatcher
from .patching import wrap
from .shrink import MOST_PARTS, joined_summary, projected, summaries

_CALLS_IN_A_STEP = 32  # of one module: a transform runs for every sample, and a cell for every token
_HYPERPARAMETERS = ("lr", "momentum", "betas", "eps", "weight_decay")


class TrainingWatcher:
    def __init__(self, torch: Any, journal: Journal) -> None:
        self.torch = torch
        self.journal = journal
        self.names = Names(torch)
        self.non_finite = NonFiniteWatcher(journal)
        self.models: list[ref[Any]] = []
        self.first_called: ref[Any] | None = None
        self.optimizers: set[type] = set()
        self.states_before: dict[int, object] = {}  # of the generators, for each module that is running
        self.calls: Counter[str] = Counter()
        self.busy: set[str] = set()
        self.last_gradient_step = -1
        hooks, loading = torch.nn.modules.module, torch.utils.data.dataloader
        hooks.register_module_forward_pre_hook(self.before_module)
        hooks.register_module_forward_hook(self.after_module)
        wrap(torch.autograd, "backward", self.backward)
        wrap(torch.optim.Optimizer, "__init__", self.make_optimizer)
        wrap(loading.DataLoader, "__iter__", self.begin_loader)
        wrap(loading._BaseDataLoaderIter, "__next__", self.next_batch)
        wrap(getattr(getattr(torch, "amp", None), "GradScaler", None) or torch.cuda.amp.GradScaler, "scale", self.scale)

    def is_observing(self) -> bool:
        """Not while a compiler traces, which must see no hook, nor while a checkpoint computes a layer again."""
        if getattr(getattr(self.torch, "compiler", None), "is_compiling", bool)() or self.torch.jit.is_tracing():
            return False
        is_own = self.journal.in_main_process and threading.current_thread() is threading.main_thread()
        return is_own and "backward" not in self.busy

    def before_module(self, module: Any, inputs: tuple[Any, ...]) -> None:
        if not self.is_observing():
            return
        # What a hook cannot summarise, such as a nested or a batched tensor, must not stop the script.
        with suppress(Exception):
            self._end_inference_step(module)
            model = self.names.adopt(module)
            if model is not None:
                self._record_weights(model)
            self.states_before[id(module)] = torch_generator_states(self.torch) if self.journal.stream() == "" else None
            self.non_finite.before_layer(self.names[module], self._tensors(inputs))

    def after_module(self, module: Any, inputs: tuple[Any, ...], output: Any) -> None:
        if not self.is_observing():
            return
        with suppress(Exception):
            name, outputs, before = self.names[module], self._tensors(output), self.states_before.pop(id(module), None)
            self.calls[name] += 1
            if before is not None and outputs and self.calls[name] <= _CALLS_IN_A_STEP:
                self.journal.event(
                    "layer",
                    name,
                    summaries(outputs[0] if len(outputs) == 1 else outputs),
                    where=type(module).__name__,
                    mode="train" if module.training else "eval",
                    device=outputs[0].device.type,
                    random=before != torch_generator_states(self.torch),
                )
            self.non_finite.after_layer(name, self._tensors(inputs), outputs)

    def backward(self, original: Callable[..., None], tensors: Any, *arguments: Any, **options: Any) -> None:
        if not self.is_observing():
            return original(tensors, *arguments, **options)
        with suppress(Exception):
            self.non_finite.before_backward(self._tensors(tensors))
        self.busy.add("backward")
        try:
            original(tensors, *arguments, **options)
        finally:
            self.busy.remove("backward")
        with suppress(Exception):
            owners = list(self._owners())[::-1]
            gradients = [
                (name, [weight.grad for weight in weights if weight.grad is not None]) for name, weights in owners
            ]
            if self.journal.stream() == "" and self.last_gradient_step < self.journal.step:
                self.last_gradient_step = self.journal.step
                self._record_gradients(gradients)
            self.non_finite.after_backward((name, gradient) for name, own in gradients for gradient in own)
        return None

    def make_optimizer(self, original: Callable[..., None], optimizer: Any, *arguments: Any, **options: Any) -> None:
        original(optimizer, *arguments, **options)
        if type(optimizer) not in self.optimizers:
            self.optimizers.add(type(optimizer))
            wrap(type(optimizer), "step", self.optimizer_step)

    def optimizer_step(self, original: Callable[..., Any], optimizer: Any, *arguments: Any, **options: Any) -> Any:
        if not self.is_observing() or "step" in self.busy:  # one optimiser may wrap another
            return original(optimizer, *arguments, **options)
        weights = [weight for group in optimizer.param_groups for weight in group["params"]]
        before = self._projected(weights) if self.journal.stream() == "" else []
        self.busy.add("step")
        try:
            result = original(optimizer, *arguments, **options)
        finally:
            self.busy.remove("step")
        if before:
            self._record_update(
                optimizer, [after - earlier for after, earlier in zip(self._projected(weights), before)]
            )
        self._end_step()
        return result

    def begin_loader(self, original: Callable[[Any], Any], loader: Any) -> Any:
        self.journal.begin_loader()
        return original(loader)

    def next_batch(self, original: Callable[[Any], Any], iterator: Any) -> Any:
        batch = original(iterator)
        if self.is_observing() and self.journal.stream() == "":
            with suppress(Exception):
                self.journal.event("batch", "DataLoader", summaries(batch, with_extent=True))
        return batch

    def scale(self, original: Callable[[Any, Any], Any], scaler: Any, outputs: Any) -> Any:
        self.non_finite.scales_gradients = self.non_finite.scales_gradients or scaler.is_enabled()
        return original(scaler, outputs)

    def _end_step(self) -> None:
        self.calls.clear()
        self.journal.end_step()

    def _end_inference_step(self, module: Any) -> None:
        """With no optimiser, a step lasts until the first module that has weights is called again."""
        if self.optimizers:
            return
        if self.first_called is None and next(module.parameters(), None) is not None:
            self.first_called = ref(module)
        elif self.first_called and self.first_called() is module:
            self._end_step()

    def _record_weights(self, model: Any) -> None:
        self.models = [each for each in self.models if each() is not None] + [ref(model)]
        for module in model.modules() if self.journal.stream() == "" else ():
            numbers = self._projected([*module.parameters(recurse=False), *module.buffers(recurse=False)])
            if numbers:
                self.journal.event("weights", self.names[module], {"": joined_summary(numbers, _dtype(module))})

    def _record_gradients(self, gradients: list[tuple[str, list[Any]]]) -> None:
        """Only the whole is judged; its parts, in the first step, say where a difference lies."""
        parts = [
            (name, numbers) for name, numbers in ((name, self._projected(own)) for name, own in gradients) if numbers
        ]
        whole = [number for _, numbers in parts for number in numbers]
        for name, numbers in [("", whole), *(parts if self.journal.step == 0 else ())] if whole else ():
            norm = math.sqrt(sum(number * number for number in numbers))
            self.journal.event(
                "gradient",
                name,
                {"": joined_summary(numbers, "float32")},
                norm=float(f"{norm:.4g}") if math.isfinite(norm) else 0.0,
            )

    def _record_update(self, optimizer: Any, update: list[float]) -> None:
        name, group = type(optimizer).__name__, optimizer.param_groups[0]
        with suppress(Exception):
            if self.journal.step == 0:
                settings = {key: group[key] for key in _HYPERPARAMETERS if group.get(key) is not None}
                self.journal.event("optimizer", name, {key: summaries(value)[""] for key, value in settings.items()})
            self.journal.event("update", name, {"": joined_summary(update, "float32")})

    def _owners(self) -> Iterator[tuple[str, list[Any]]]:
        for model in filter(lambda model: model is not None, (each() for each in self.models)):
            yield from ((self.names[module], list(module.parameters(recurse=False))) for module in model.modules())  # type: ignore[union-attr]

    def _projected(self, tensors: list[Any]) -> list[float]:
        numbers: list[float] = []
        for tensor in tensors:
            with suppress(Exception):  # lazy, sparse or sharded
                numbers += projected(tensor.detach().reshape(-1)) if tensor.is_floating_point() else []
        return numbers

    def _tensors(self, value: Any) -> list[Any]:
        if isinstance(value, self.torch.Tensor):
            return [value]
        return [leaf for _, leaf in leaves(value) if isinstance(leaf, self.torch.Tensor)][:MOST_PARTS]


def _dtype(module: Any) -> str:
    weight = next(module.parameters(recurse=False), None)
    return "float32" if weight is None else str(weight.dtype).replace("torch.", "")
