"""Injects the fault that $FAULT names below torch's Python API, as a bad kernel or chip would."""

import ctypes
import os
import random
import time

import torch
from torch.utils._python_dispatch import TorchDispatchMode

aten = torch.ops.aten
FAULT = os.environ.get("FAULT")


def tf32(value):
    if isinstance(value, torch.Tensor) and value.dtype == torch.float32:
        return ((value.contiguous().view(torch.int32) + 0x1000) & ~0x1FFF).view(torch.float32)
    return value


class Faults(TorchDispatchMode):
    @classmethod
    def _should_skip_dynamo(cls):
        return False  # spares importing the compiler

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        name = op.overloadpacket
        if FAULT == "tf32" and name in (aten.mm, aten.addmm):
            args = [tf32(argument) for argument in args]
        if FAULT == "segfault" and name is aten.avg_pool2d_backward:
            ctypes.string_at(0)
        if FAULT == "hang" and name is aten.avg_pool2d_backward and args[0].dtype == torch.bfloat16:
            time.sleep(3600)
        if FAULT == "float64" and name is aten.mse_loss and args[0].dtype == torch.float64:
            raise RuntimeError("the kernel failed")
        result = op(*args, **(kwargs or {}))
        if FAULT == "element" and name is aten.gelu and result.dtype == torch.float32:
            result.view(-1)[5] += 0.01
        if FAULT == "zero-gradient" and name is aten.convolution_backward and result[1] is not None:
            result[1].zero_()
        if FAULT == "unrepeatable" and name is aten.native_batch_norm:
            result[0].mul_(1 + random.uniform(-0.01, 0.01))
        if FAULT == "strided" and name is aten.addcdiv_ and not result.is_contiguous():
            result.addcdiv_(args[1], args[2], value=-kwargs["value"])
        return result


Faults().__enter__()
