"""Makes a CPU pass for two CUDA GPUs, or with $STAND_IN_DEVICE=mps for an Apple one.

Tensors stay on the CPU. Convolutions round to TF32 while torch's flag permits it, as cuDNN's do.
It takes effect after torch is imported, so the inspector forks as it does on a real server.

$STAND_IN_GPUS is how many there are, and $STAND_IN_LOG a file for what each process does to them.
$STAND_IN_MODEL is "T4" for one without bfloat16, "faulty" for one whose pooling crashes, or
"sociable" for one that does not open until every GPU has a process.
"""

import builtins
import os
import sys
import time
from pathlib import Path
from types import SimpleNamespace

IS_MPS = os.environ.get("STAND_IN_DEVICE") == "mps"
GPUS = int(os.environ.get("STAND_IN_GPUS", "2"))
MODEL = os.environ.get("STAND_IN_MODEL", "GPU")
T4_LACKS = {
    "linear": "CUDA error: CUBLAS_STATUS_NOT_SUPPORTED when calling `cublasGemmEx`",
    "conv1d": "cuDNN error: CUDNN_STATUS_NOT_SUPPORTED",
    "conv2d": "GET was unable to find an engine to execute this computation",
    "scaled_dot_product_attention": "cutlassF: no kernel found to launch!",
}
real_import = builtins.__import__


def log(action, device):
    if "STAND_IN_LOG" in os.environ:
        with open(os.environ["STAND_IN_LOG"], "a") as file:
            print(action, device, os.getpid(), file=file)


def open_device(device):
    log("opened", device)
    while (
        MODEL == "sociable" and Path(os.environ["STAND_IN_LOG"]).read_text().count("opened") <= GPUS
    ):
        time.sleep(0.05)


def pretend(torch):
    state = SimpleNamespace(on_device=False)

    def moved(value):
        if isinstance(value, str) and value.startswith(("cuda", "mps")):
            state.on_device = True
            return "cpu"
        return value

    def has_tf32(function):
        if IS_MPS or MODEL == "T4":
            return False
        if function is torch.conv2d:
            return torch.backends.cudnn.conv.fp32_precision == "tf32"
        return function.__name__ == "matmul" and torch.backends.cuda.matmul.fp32_precision == "tf32"

    class Device(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            args = list(map(moved, args))
            kwargs = {key: moved(value) for key, value in (kwargs or {}).items()}
            name = function.__name__ if state.on_device else ""
            if function.__name__ == "addcdiv_" and not state.on_device:
                count()  # as the Adam of a CUDA build does
            if name and has_tf32(function):
                args[0] = args[0].half().float()
            if MODEL == "T4" and name in T4_LACKS and args[0].dtype == torch.bfloat16:
                raise RuntimeError(T4_LACKS[name])
            if MODEL == "faulty" and name == "avg_pool3d" and args[0].dtype == torch.float16:
                os.abort()
            return function(*args, **kwargs)

    def count():
        is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
        log("hidden" if is_hidden else "listed", "cuda")
        return 0 if is_hidden else GPUS

    if IS_MPS:
        torch.backends.mps.is_available = lambda: True
    else:
        major, minor = (7, 5) if MODEL == "T4" else (9, 0)
        properties = SimpleNamespace(name=f"Stand-in {MODEL}", major=major, minor=minor)
        torch.cuda.is_available, torch.cuda.device_count = lambda: bool(count()), count
        torch.cuda.get_device_properties = lambda device: properties
        torch.cuda.set_device = open_device
        torch.cuda.synchronize = lambda device=None: log("synchronised", device)
    Device().__enter__()


def importing(name, globals=None, *args, **kwargs):
    module = real_import(name, globals, *args, **kwargs)
    if name == "torch" and (globals or {}).get("__name__", "").startswith("_envaudit"):
        builtins.__import__ = real_import
        pretend(sys.modules["torch"])
    return module


builtins.__import__ = importing
