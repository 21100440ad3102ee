"""The states of the global random generators, each as a `fingerprint.recording.Generator`."""

from __future__ import annotations

import sys
import zlib
from ctypes import string_at
from functools import lru_cache
from typing import Any

_MERSENNE_BYTES = 24 + 624 * 8  # what follows in torch's state is cached floats, which round
_OFFSET_BYTES = 8  # a GPU's state ends with how far it has drawn


def generator_states() -> dict[str, list[str]]:
    """Return the state of the generator of each library that is fully imported."""
    states = {}
    random, numpy, torch = (sys.modules.get(name) for name in ("random", "numpy.random", "torch"))
    if random and hasattr(random, "getstate"):
        states["random"] = [f"{hash(random.getstate()[1]) & 0xFFFFFFFF:08x}"]
    if numpy and hasattr(numpy, "get_state"):
        name, key, position, *_ = numpy.get_state()
        if name == "MT19937":  # the script may have set another kind
            states["numpy"] = [f"{zlib.crc32(key.tobytes(), position):08x}"]
    if torch and hasattr(torch, "get_rng_state") and hasattr(torch, "cuda"):
        states.update(torch_generator_states(torch))
    return states


def torch_generator_states(torch: Any) -> dict[str, list[str]]:
    """Return a digest of the state of each of torch's generators, and one of the seed."""
    states = {"torch": _bytes_of(torch.get_rng_state())[:_MERSENNE_BYTES]}
    if torch.cuda.is_initialized():
        states["cuda"] = _states_of_the_gpus(torch)
    if _has_mps(torch):
        states["mps"] = _bytes_of(torch.mps.get_rng_state())
    seed = zlib.crc32(str(torch.initial_seed()).encode()) & 0xFFFF
    return {name: [f"{zlib.crc32(state):08x}", f"{seed:04x}"] for name, state in states.items()}


def _states_of_the_gpus(torch: Any) -> bytes:
    """Only those that have drawn count, so that one GPU is like one of eight."""
    states = [_bytes_of(generator.get_state()) for generator in torch.cuda.default_generators]
    used = [state for state in states if any(state[-_OFFSET_BYTES:])]
    return b"".join(used or states[:1])


@lru_cache(maxsize=None)
def _has_mps(torch: Any) -> bool:
    can_tell = hasattr(getattr(torch, "mps", None), "get_rng_state")
    return can_tell and torch.backends.mps.is_built() and torch.backends.mps.is_available()


def _bytes_of(state: Any) -> bytes:
    return string_at(state.data_ptr(), len(state))
