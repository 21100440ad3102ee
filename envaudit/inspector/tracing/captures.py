"""Tells when torch is turning the code that runs into a graph, and no value may be read."""

from __future__ import annotations

from typing import Any


def is_capturing_a_cuda_graph(torch: Any) -> bool:
    is_capturing = getattr(torch.cuda, "is_current_stream_capturing", bool)
    return bool(torch.cuda.is_initialized() and is_capturing())
