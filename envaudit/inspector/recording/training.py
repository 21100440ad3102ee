"""Records batches, weights, each module's output, gradients and updates, and counts the steps."""

from __future__ import annotations

import math
import threading
from collections import Counter
from typing import Any, Callable
from weakref import ref

from ...common.tracing import POOL
from ...values.totals import Sums
from ..tracing.callees import library_of_type
from ..tracing.captures import is_capturing_a_cuda_graph
from ..tracing.generators import torch_generator_states
from ..tracing.patching import wrap
from .journal import Journal
from .naming import Names
from .non_finite import NonFiniteWatcher
from .tensors import joined, tensors_in, without_folders

# Of one module. A transform runs for every sample, and a recurrent cell for every token.
CALLS_IN_A_STEP = 32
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
        self.is_training = False
        self.running: dict[int, object] = {}  # for each module, the generators' states at its start
        self.calls: Counter[tuple[str, bool]] = Counter()
        self.is_in_backward = self.is_in_step = False
        self.last_gradient_step = -1

        hooks, loading = torch.nn.modules.module, torch.utils.data.dataloader
        hooks.register_module_forward_pre_hook(self.before_module)
        hooks.register_module_forward_hook(self.after_module)
        wrap(torch.autograd, "backward", self.backward)
        wrap(torch.optim.Optimizer, "__init__", self.make_optimizer)
        wrap(loading._BaseDataLoaderIter, "__next__", self.next_batch)
        scaler = getattr(getattr(torch, "amp", None), "GradScaler", None)
        wrap(scaler or torch.cuda.amp.GradScaler, "scale", self.scale)

    def is_observing(self) -> bool:
        """Return False out of the main thread, and while a checkpoint computes a layer again."""
        if self.is_being_compiled() or self.is_in_backward:
            return False
        if is_capturing_a_cuda_graph(self.torch):
            self.journal.leave_out("the layers inside a CUDA graph")
            return False
        is_main_thread = threading.current_thread() is threading.main_thread()
        return is_main_thread and self.journal.stream != POOL

    def is_being_compiled(self) -> bool:
        """Return whether a compiler is tracing the model. It must then see no hook do anything."""
        is_compiling = getattr(getattr(self.torch, "compiler", None), "is_compiling", bool)
        return bool(is_compiling() or self.torch.jit.is_tracing())

    def is_recording(self) -> bool:
        return self.journal.is_recording

    def is_looking_at_layers(self) -> bool:
        return self.journal.is_recording or self.journal.options.watch

    def before_module(self, module: Any, inputs: tuple[Any, ...]) -> None:
        if self.is_being_compiled():
            return
        if module._parameters:
            self.journal.tracer.scribe.model_calls += 1
        if not self.is_observing():
            return
        with self.journal.guarding(f"the start of a {type(module).__name__}"):
            self._end_inference_step(module)
            if not self.is_looking_at_layers():
                return
            model = self.names.adopt(module)
            if model is not None:
                self._record_weights(model)
            is_recording = self.is_recording()
            self.running[id(module)] = torch_generator_states(self.torch) if is_recording else None
            self.non_finite.before_layer(self.names[module], tensors_in(inputs))

    def after_module(self, module: Any, inputs: tuple[Any, ...], output: Any) -> None:
        if not (self.is_observing() and self.is_looking_at_layers()):
            return
        with self.journal.guarding(f"the output of a {type(module).__name__}"):
            states_before, tensors = self.running.pop(id(module), None), tensors_in(output)
            if states_before is not None and output is not None:
                drew = states_before != torch_generator_states(self.torch)
                self._record_layer(module, output, tensors, drew)
            self.non_finite.after_layer(self.names[module], tensors_in(inputs), tensors)

    def backward(
        self, original: Callable[..., None], losses: Any, *arguments: Any, **options: Any
    ) -> None:
        self.journal.tracer.scribe.has_trained = True
        if not self.is_observing():
            original(losses, *arguments, **options)
            return
        self._begin_training()
        with self.journal.guarding("the loss"):
            self.non_finite.before_backward(tensors_in(losses))
        self.is_in_backward = True
        try:
            original(losses, *arguments, **options)
        finally:
            self.is_in_backward = False
        if not self.is_looking_at_layers():
            return
        with self.journal.guarding("the gradient"):
            gradients = self._gradients()
            if gradients and self.is_recording() and self.last_gradient_step < self.journal.step:
                self.last_gradient_step = self.journal.step
                self._record_gradients(gradients)
            self.non_finite.after_backward(gradients)

    def make_optimizer(
        self, original: Callable[..., None], optimizer: Any, *arguments: Any, **options: Any
    ) -> None:
        original(optimizer, *arguments, **options)
        self._begin_training()
        if type(optimizer) not in self.optimizers:
            self.optimizers.add(type(optimizer))
            wrap(type(optimizer), "step", self.optimizer_step)

    def optimizer_step(
        self, original: Callable[..., Any], optimizer: Any, *arguments: Any, **options: Any
    ) -> Any:
        if not self.is_observing() or self.is_in_step:  # one optimiser may wrap another
            return original(optimizer, *arguments, **options)
        guarded, before = f"the update by {type(optimizer).__name__}", None
        if self.is_recording():
            with self.journal.guarding(guarded):
                before = _sums_of_weights(optimizer)
        self.is_in_step = True
        try:
            result = original(optimizer, *arguments, **options)
        finally:
            self.is_in_step = False
        if before:
            with self.journal.guarding(guarded):
                self._record_update(optimizer, before)
        self._end_step()
        return result

    def next_batch(self, original: Callable[[Any], Any], iterator: Any) -> Any:
        batch = original(iterator)
        if self.is_observing() and self.is_recording():
            with self.journal.guarding("a DataLoader's batch"):
                self.journal.observe("batch", "DataLoader", "DataLoader", without_folders(batch))
        return batch

    def scale(self, original: Callable[[Any, Any], Any], scaler: Any, outputs: Any) -> Any:
        if scaler.is_enabled():
            self.non_finite.scales_gradients = True
        return original(scaler, outputs)

    def _begin_training(self) -> None:
        if not self.is_training:
            self.is_training = True
            self.calls.clear()
            self.journal.begin_training()

    def _end_step(self) -> None:
        self.calls.clear()
        self.running.clear()  # of any that raised
        self.journal.end_step(self.is_training)

    def _end_inference_step(self, module: Any) -> None:
        """With no optimiser, a step lasts until the first module with weights is called again."""
        if self.optimizers:
            return
        if self.first_called is None:
            if next(module.parameters(), None) is not None:
                self.first_called = ref(module)
        elif self.first_called() is module:
            self._end_step()

    def _record_weights(self, model: Any) -> None:
        self.models = [each for each in self.models if each() is not None] + [ref(model)]
        if not self.is_recording():
            return
        for module in model.modules():
            own = [*module.parameters(recurse=False), *module.buffers(recurse=False)]
            weights = joined(own, _dtype_of_weights(module))
            if weights.shape[0]:
                self.journal.observe("weights", self.names[module], type(module).__name__, weights)

    def _record_layer(self, module: Any, output: Any, tensors: list[Any], drew: bool) -> None:
        name = self.names[module]
        # Counted apart, so that a pass of validation does not use up the calls of training.
        counted = name, self.torch.is_grad_enabled()
        self.calls[counted] += 1
        if self.calls[counted] > CALLS_IN_A_STEP:
            self.journal.leave_out(f"a module's calls after its first {CALLS_IN_A_STEP} in a step")
            return
        if tensors:
            output = tensors[0] if len(tensors) == 1 else tensors
        self.journal.observe(
            "layer",
            name,
            type(module).__name__,
            output,
            library=library_of_type(type(module)),
            device=tensors[0].device.type if tensors else "cpu",
            mode="train" if module.training else "eval",
            random=drew,
            is_outermost=not self.running,
        )

    def _gradients(self) -> list[tuple[str, list[Any]]]:
        """Return each module's name and its own weights' gradients, the last module first."""
        found = []
        for model in (each() for each in self.models):
            for module in model.modules() if model is not None else ():
                gradients = [weight.grad for weight in module.parameters(recurse=False)]
                gradients = [gradient for gradient in gradients if gradient is not None]
                if gradients:
                    found.append((self.names[module], gradients))
        return found[::-1]

    def _record_gradients(self, gradients: list[tuple[str, list[Any]]]) -> None:
        """Only the whole is judged. Its parts, in the first step, say where a difference lies."""
        whole = joined(gradient for _, own in gradients for gradient in own)
        self.journal.observe("gradient", "", "backward", whole, norm=1.0)
        if self.journal.step > 0:
            return
        squares = [sum(float(each.norm()) ** 2 for each in own) for _, own in gradients]
        for (name, own), square in zip(gradients, squares):
            share = math.sqrt(square / sum(squares)) if 0 < sum(squares) < math.inf else 0.0
            self.journal.observe(
                "gradient", name, "backward", joined(own), norm=float(f"{share:.1g}")
            )

    def _record_update(self, optimizer: Any, before: list[float]) -> None:
        name, settings = type(optimizer).__name__, []
        for group in optimizer.param_groups:
            settings += [group.get(setting) for setting in _HYPERPARAMETERS]
        self.journal.observe("optimizer", name, name, [_as_floats(each) for each in settings])
        # The sums are linear, so their change is the update's, and no weight need be copied.
        after = _sums_of_weights(optimizer)
        update = [new - old for new, old in zip(after, before)]
        self.journal.observe("update", name, name, update)


def _sums_of_weights(optimizer: Any) -> list[float]:
    weights = joined(weight for group in optimizer.param_groups for weight in group["params"])
    sums = Sums()
    for chunk in weights.chunks():
        sums.add(chunk.in_memory("float64"))
    return sums.image()


def _as_floats(setting: Any) -> Any:
    """Return a hyperparameter as a list, in one form whether it was 0, 0.0 or a tensor."""
    numbers = setting if isinstance(setting, (list, tuple)) else [setting]
    return [None if number is None else float(number) for number in numbers]


def _dtype_of_weights(module: Any) -> str:
    weight = next(module.parameters(recurse=False), None)
    if weight is None or not weight.is_floating_point():
        return "float32"
    return str(weight.dtype).replace("torch.", "")
