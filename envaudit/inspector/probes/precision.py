"""Measures the precision that torch really uses, and asks for all of it."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import torch
import torch.nn.functional as F

MANTISSA = 23
USERS_THREADS = torch.get_num_threads()


def matmul_bits(device: str) -> int:
    """A flag only permits TF32, and libraries choose it by size, so this takes the worst of several."""
    return min(
        surviving_bits(
            graded(n, device).repeat(n, 1) @ torch.eye(n, dtype=torch.float32, device=device)
        )
        for n in (64, 256)
    )


def conv_bits(device: str) -> int:
    images = graded(64, device).reshape(1, 64, 1, 1).repeat(4, 1, 8, 8)
    identity = torch.eye(64, dtype=torch.float32, device=device).reshape(64, 64, 1, 1)
    outputs = (F.conv2d(images, F.pad(identity, [pad] * 4), padding=pad) for pad in (0, 1))
    return min(surviving_bits(output[:, :, 4, 4]) for output in outputs)


def graded(count: int, device: str) -> Any:
    """1 + 1/2, 1 + 1/4 and so on: each needs one more bit than the last."""
    return torch.tensor(
        [1 + 2.0 ** -(index % MANTISSA + 1) for index in range(count)],
        dtype=torch.float32,
        device=device,
    )


def surviving_bits(rows: Any) -> int:
    kept = [
        abs((value - 1) * 2 ** (index + 1) - 1) < 0.5
        for index, value in enumerate(rows[0, :MANTISSA].tolist())
    ]
    return [*kept, False].index(False)


def use_strict_settings(threaded: bool, deterministic: bool = True) -> None:
    """For the rest of the process. A setting that this version lacks is not in the way."""
    torch.set_default_dtype(torch.float32)
    torch.set_grad_enabled(True)
    # Waking threads takes longer than a small op does.
    torch.set_num_threads(USERS_THREADS if threaded else 1)
    backends = torch.backends
    backends.cudnn.benchmark, backends.cudnn.deterministic = False, deterministic
    with suppress(AttributeError, AssertionError):  # oldest first
        backends.cudnn.allow_tf32 = backends.cuda.matmul.allow_tf32 = False
        torch.set_autocast_enabled(False)
        torch.set_autocast_cpu_enabled(False)
        torch.set_deterministic_debug_mode("warn" if deterministic else "default")
        torch.set_float32_matmul_precision("highest")
        backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
        backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
        backends.cuda.matmul.allow_fp16_accumulation = False
    # These come last, because the older flags reset them. Both must be set: torch raises if they disagree.
    if hasattr(backends, "fp32_precision"):
        for backend in (
            backends.cuda.matmul,
            backends.cudnn.conv,
            backends.cudnn.rnn,
            backends.mkldnn.matmul,
            backends.mkldnn.conv,
            backends.mkldnn.rnn,
        ):
            backend.fp32_precision = "ieee"
