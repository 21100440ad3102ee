"""The golden micro-models, written once for every device and dtype."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, Callable

import torch
import torch.nn.functional as F

from .tensors import Tensors, rounded


class Net:
    """Holds a model's weights and keeps each layer's output.

    With `pins`, each layer hands on the float64 run's output in place of its own. A faulty layer then shows alone, and
    rounding cannot flip a ReLU or a pooling choice further on. Gradients still flow through the whole model.
    """

    def __init__(self, make: Tensors, pins: list[Any] | None = None) -> None:
        self.make = make
        self.pins = pins
        self.weights: dict[str, list[Any]] = {}
        self.outputs: list[tuple[str, Any]] = []

    def layer(
        self,
        name: str,
        function: Callable[..., Any],
        x: Any,
        *shapes: tuple[int, ...],
        **options: Any,
    ) -> Any:
        if name not in self.weights:
            self.weights[name] = [
                self.weight(shape, 20 * len(self.weights) + index)
                for index, shape in enumerate(shapes)
            ]
        y = function(x, *self.weights[name], **options)
        if self.pins is None:
            return y
        if len(self.pins) == len(self.outputs):
            self.pins.append(rounded(y.detach(), self.make.narrow))
        self.outputs.append((name, y.detach()))
        return self.make.cast(self.pins[len(self.outputs) - 1]) + (y - y.detach())

    def weight(self, shape: tuple[int, ...], seed: int) -> Any:
        bound = (3 / torch.Size(shape[1:]).numel()) ** 0.5 if len(shape) > 1 else 0.75
        return self.make.fixed(*shape, seed=seed, low=-bound, high=bound).requires_grad_()

    def parameters(self) -> list[Any]:
        return [weight for weights in self.weights.values() for weight in weights]

    def loss(self, y: Any) -> Any:
        return (y * self.make.fixed(*y.shape, seed=99)).sum() / 16


def batch_norm(x: Any, weight: Any, bias: Any) -> Any:
    return F.batch_norm(x, None, None, weight, bias, training=True)


def layer_norm(x: Any, weight: Any, bias: Any) -> Any:
    return F.layer_norm(x, x.shape[-1:], weight, bias)


def mlp(net: Net) -> Any:
    x = net.layer("linear1", F.linear, net.make.fixed(6, 24), (32, 24), (32,))
    x = net.layer("relu", F.relu, x)
    x = net.layer("linear2", F.linear, x, (16, 32), (16,))
    x = net.layer("tanh", torch.tanh, x)
    x = net.layer("linear3", F.linear, x, (7, 16), (7,))
    return net.layer("log_softmax", F.log_softmax, x, dim=1)


def siamese(net: Net) -> Any:
    def embed(x: Any) -> Any:
        # A bias before batch norm would have only noise for a gradient.
        x = net.layer("conv1", F.conv2d, x, (4, 3, 3, 3))
        x = net.layer("batch_norm", batch_norm, x, (4,), (4,))
        x = net.layer("max_pool", lambda x: F.max_pool2d(F.relu(x), 2), x)
        return net.layer("conv2", F.conv2d, x, (8, 4, 3, 3), (8,), padding=1)

    template, search = embed(net.make.fixed(2, 3, 6, 6)), embed(net.make.fixed(2, 3, 10, 14))
    return net.layer(
        "cross_correlation", lambda x: F.conv2d(x.reshape(1, 16, 4, 6), template, groups=2), search
    )


def residual(net: Net) -> Any:
    images = net.make.fixed(2, 8, 7, 9)
    x = net.layer("conv1", F.conv2d, images, (8, 8, 3, 3), stride=2, padding=1)
    x = net.layer("batch_norm1", batch_norm, x, (8,), (8,))
    x = net.layer("conv2", F.conv2d, F.relu(x), (8, 8, 3, 3), padding=1)
    x = net.layer("batch_norm2", batch_norm, x, (8,), (8,))
    shortcut = net.layer("shortcut_conv", F.conv2d, images, (8, 8, 1, 1), stride=2)
    x = net.layer("add", lambda x: x + shortcut, x)
    return net.layer("avg_pool", F.avg_pool2d, F.relu(x), kernel_size=2)


def recurrent(net: Net, name: str, gates: int, state: Any) -> Any:
    """Unequal sizes, batch first and a state that is not zero: each has hidden a real fault."""

    def two_layers(x: Any, *weights: Any) -> Any:
        return getattr(torch, name)(x, state, weights, True, 2, 0.0, True, False, True)[0]

    rows = 8 * gates
    shapes = [shape for inputs in (6, 8) for shape in ((rows, inputs), (rows, 8), (rows,), (rows,))]
    x = net.layer(name, two_layers, net.make.fixed(3, 4, 6), *shapes)
    return net.layer("linear", F.linear, x, (5, 8), (5,))


def lstm(net: Net) -> Any:
    return recurrent(net, "lstm", 4, (net.make.fixed(2, 3, 8), net.make.fixed(2, 3, 8, seed=1)))


def gru(net: Net) -> Any:
    return recurrent(net, "gru", 3, net.make.fixed(2, 3, 8))


def text_cnn(net: Net) -> Any:
    x = net.layer("embedding", F.embedding, net.make.integers(20, 8, 7), (20, 8))
    x = net.layer("conv1d", F.conv1d, x.transpose(1, 2), (8, 8, 3), (8,))
    x = net.layer("max_pool", lambda x: F.max_pool1d(F.relu(x), 5), x)
    return net.layer("linear", F.linear, x.flatten(1), (5, 8), (5,))


def transformer(net: Net) -> Any:
    def attention(x: Any, in_weight: Any, in_bias: Any, *out: Any) -> Any:
        future = torch.ones(6, 6, device=x.device).triu(1).bool()
        arguments = (x, x, x, 16, 2, in_weight, in_bias, None, None, False, 0.0, *out)
        return F.multi_head_attention_forward(*arguments, need_weights=False, attn_mask=future)[0]

    tokens = net.make.fixed(6, 2, 16)
    x = net.layer("attention", attention, tokens, (48, 16), (48,), (16, 16), (16,))
    normed = net.layer("layer_norm1", layer_norm, x + tokens, (16,), (16,))
    x = net.layer("linear1", F.linear, normed, (24, 16), (24,))
    x = net.layer("gelu", F.gelu, x)
    x = net.layer("linear2", F.linear, x, (16, 24), (16,))
    return net.layer("layer_norm2", layer_norm, x + normed, (16,), (16,))


def layers_and_gradients(model: Callable[[Net], Any], make: Tensors) -> dict[str, Any]:
    """Each layer's output, then each layer's gradient, in the order in which they are computed."""
    pins, reference = float64_run(model, make.narrow)
    return reference if make.dtype == torch.float64 else traced(model, Net(make, pins))


@lru_cache(maxsize=None)
def float64_run(model: Callable[[Net], Any], narrow: bool) -> tuple[list[Any], dict[str, Any]]:
    pins: list[Any] = []
    return pins, traced(model, Net(Tensors("bfloat16" if narrow else "float32", exact=True), pins))


def traced(model: Callable[[Net], Any], net: Net) -> dict[str, Any]:
    net.loss(model(net)).backward()
    result = {name: joined([y for each, y in net.outputs if each == name]) for name in net.weights}
    trained = [(name, weights) for name, weights in net.weights.items() if weights]
    result.update(
        {
            f"gradient of {name}": joined([w.grad for w in weights])
            for name, weights in reversed(trained)
        }
    )
    return result


def joined(tensors: list[Any]) -> Any:
    return (
        tensors[0] if len(tensors) == 1 else torch.cat([tensor.reshape(-1) for tensor in tensors])
    )


def train(net: Net, loss: Callable[[], Any], steps: int, rate: float) -> list[Any]:
    """Adam, with an epsilon that does not magnify rounding. Its class would take a second to import."""
    from torch.optim.adam import adam

    state: list[list[Any]] = []
    for _ in range(steps):
        gradients = list(torch.autograd.grad(loss(), net.parameters()))
        if not state:
            start = [weight.detach().clone() for weight in net.parameters()]
            state = [
                [torch.zeros_like(w) for w in start],
                [torch.zeros_like(w) for w in start],
                [],
                [torch.zeros(()) for _ in start],
            ]
        with torch.no_grad():
            adam(
                net.parameters(),
                gradients,
                *state,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=rate,
                weight_decay=0,
                eps=1e-2,
                maximize=False,
            )
    return [weight.detach() - before for weight, before in zip(net.parameters(), start)]


def adam_update(model: Callable[[Net], Any], make: Tensors) -> Any:
    net = Net(make)
    return joined(train(net, lambda: net.loss(model(net)), steps=3, rate=0.03))


def learns(make: Tensors) -> bool:
    """Whether the text CNN can memorise eight labels. Only the answer is kept, since training magnifies rounding."""
    net, labels = Net(make), make.integers(5, 8)
    train(net, lambda: F.cross_entropy(text_cnn(net), labels), steps=16, rate=0.1)
    return bool(F.cross_entropy(text_cnn(net), labels) < 0.3)
