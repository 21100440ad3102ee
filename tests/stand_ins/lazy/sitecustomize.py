"""Makes torch's lazy device pass for an Apple GPU, so that probes leave the CPU's code path."""

import torch
import torch._lazy.ts_backend


def moved(value):
    return "lazy" if isinstance(value, str) and value == "mps" else value


class Device(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        return function(
            *map(moved, args), **{key: moved(value) for key, value in (kwargs or {}).items()}
        )


torch._lazy.ts_backend.init()
torch.backends.mps.is_available = lambda: True
Device().__enter__()
