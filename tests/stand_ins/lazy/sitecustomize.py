"""Makes torch's lazy device pass for an Apple GPU, so that probes leave the CPU's code path.

A few calls that the lazy device lacks, or gets wrong, go through the CPU, as MPS's fallback does.
"""

import importlib.util

THROUGH_THE_CPU = [
    "lstm",
    "gru",
    "rnn_tanh",
    "_pack_padded_sequence",
    "multi_head_attention_forward",
    "pixel_shuffle",
    "batch_norm",
    "std",
    "masked_scatter",
    "cdist",
    "affine_grid",
    "cross_entropy",
]


def moved(value):
    return "lazy" if isinstance(value, str) and value == "mps" else value


def pretend():
    import torch
    import torch._lazy.ts_backend
    from torch.utils._pytree import tree_leaves, tree_map_only

    def on_the_cpu(function, args, kwargs):
        copies = tree_map_only(torch.Tensor, torch.Tensor.cpu, (args, kwargs))
        result = function(*copies[0], **copies[1])
        if function.__name__ == "batch_norm" and args[1] is not None:
            for statistics, updated in zip(args[1:3], copies[0][1:3], strict=True):
                statistics.copy_(updated)
        if function.__name__ == "_pack_padded_sequence":
            return result[0].to("lazy"), result[1]
        return tree_map_only(torch.Tensor, lambda tensor: tensor.to("lazy"), result)

    class Device(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            args = list(map(moved, args))
            kwargs = {key: moved(value) for key, value in (kwargs or {}).items()}
            if function.__name__ in THROUGH_THE_CPU:
                tensors = filter(torch.is_tensor, tree_leaves((args, kwargs)))
                # An input that a probe has left on the CPU must still raise.
                if {each.device.type for each in tensors if each.is_floating_point()} == {"lazy"}:
                    return on_the_cpu(function, args, kwargs)
            return function(*args, **kwargs)

    torch._lazy.ts_backend.init()
    torch.backends.mps.is_available = lambda: True
    Device().__enter__()


if importlib.util.find_spec("torch"):  # envaudit's own Python gets this folder too
    pretend()
