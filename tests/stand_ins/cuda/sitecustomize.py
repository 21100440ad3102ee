"""Makes a CPU pass for two CUDA GPUs, or with $STAND_IN_DEVICE=mps for an Apple one.

Tensors stay on the CPU. Convolutions round to TF32 while torch's flag permits it, as cuDNN's do.
It takes effect after torch is imported, so the inspector forks as it does on a real server.
"""

import builtins
import os
import sys
from types import SimpleNamespace

IS_MPS = os.environ.get("STAND_IN_DEVICE") == "mps"
real_import = builtins.__import__


def pretend(torch):
    state = SimpleNamespace(on_device=False)

    def moved(value):
        if isinstance(value, str) and value.startswith(("cuda", "mps")):
            state.on_device = True
            return "cpu"
        return value

    class Device(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            args, kwargs = (
                [moved(value) for value in args],
                {key: moved(value) for key, value in (kwargs or {}).items()},
            )
            if (
                function is torch.conv2d
                and state.on_device
                and not IS_MPS
                and torch.backends.cudnn.conv.fp32_precision == "tf32"
            ):
                args[0] = args[0].half().float()
            return function(*args, **kwargs)

    if IS_MPS:
        torch.backends.mps.is_available = lambda: True
    else:
        torch.cuda.is_available, torch.cuda.device_count = lambda: True, lambda: 2
        torch.cuda.get_device_properties = lambda device: SimpleNamespace(
            name="Stand-in GPU", major=9, minor=0
        )
    Device().__enter__()


def importing(name, globals=None, *args, **kwargs):
    module = real_import(name, globals, *args, **kwargs)
    if name == "torch" and (globals or {}).get("__name__", "").startswith("_envaudit"):
        builtins.__import__ = real_import
        pretend(sys.modules["torch"])
    return module


builtins.__import__ = importing
