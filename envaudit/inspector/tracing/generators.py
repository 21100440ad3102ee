"""The states of the global random generators, each as a `fingerprint.recording.Generator`."""

from __future__ import annotations

import sys
import zlib
from ctypes import string_at
from typing import Any

_MERSENNE_BYTES = 24 + 624 * 8  # what follows in torch's state is cached floats, which round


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
    states = {"torch": torch.get_rng_state()[:_MERSENNE_BYTES]}
    if torch.cuda.is_initialized():
        states["cuda"] = torch.cuda.get_rng_state()
    seed = zlib.crc32(str(torch.initial_seed()).encode()) & 0xFFFF
    digests = {}
    for name, state in states.items():
        checksum = zlib.crc32(string_at(state.data_ptr(), len(state)))
        digests[name] = [f"{checksum:08x}", f"{seed:04x}"]
    return digests
