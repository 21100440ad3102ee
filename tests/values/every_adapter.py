"""Runs where the libraries are. Prints summaries of made-up values of every kind and dtype.

Each line has a case's name, and the summaries of a value and of its variants.
"""

import array
import collections
import dataclasses
import json
import sys

import jax.numpy as jnp
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import scipy.sparse
import torch
from PIL import Image

from envaudit.values.private import summarise
from envaudit.values.seals import Key

FLOATS = ["float16", "float32", "float64"]
INTEGERS = ["bool", "uint8", "int8", "int16", "int32", "int64"]
EVERY = [*FLOATS, *INTEGERS]
SMALL, LARGE = [1, 6, 33, 400, 600], [9000, 300_000]
EPSILONS = {"bfloat16": 2**-7, "float16": 2**-10}


@dataclasses.dataclass
class Dataclass:
    values: object


class Plain:
    def __init__(self, values):
        self._values = values


class Slotted:
    __slots__ = ("unset", "values")

    def __init__(self, values):
        self.values = values


def typed(numbers, dtype):
    return numbers.astype(jnp.bfloat16 if dtype == "bfloat16" else dtype)


def tensor(numbers, dtype):
    return torch.from_numpy(numbers).to(getattr(torch, dtype))


def matrix(numbers, dtype):
    columns = max(width for width in (1, 3, 100, 300) if len(numbers) % width == 0)
    return typed(numbers, dtype).reshape(-1, columns)


def columns(numbers, dtype):
    return {f"c{index}": column.copy() for index, column in enumerate(matrix(numbers, dtype).T)}


def large_sparse(numbers, dtype):
    rows = np.arange(len(numbers))
    shape = len(numbers), 2**21
    return scipy.sparse.coo_matrix((typed(numbers, dtype), (rows, rows * 5)), shape)


def layer(numbers, dtype):
    module = torch.nn.Module()
    module.register_buffer("weights", tensor(numbers, dtype))
    return module


def paired(numbers):
    return numbers + 0.5j


def by_position(numbers, dtype):
    return dict(enumerate(typed(numbers, dtype).tolist()))


# Each maker takes float64 numbers and a dtype. Those of Python objects skip the largest size.
MAKERS = {
    "numpy": (typed, [*EVERY, "uint16", "uint64"]),
    "numpy, strided": (lambda x, dtype: matrix(x, dtype).T, EVERY),
    "numpy, big-endian": (lambda x, dtype: x.astype(np.dtype(dtype).newbyteorder()), ["float32"]),
    "numpy, complex": (lambda x, dtype: paired(x).astype("complex64"), ["float32"]),
    "numpy, masked": (lambda x, dtype: np.ma.array(typed(x, dtype)), ["float32", "int64"]),
    "numpy, records": (lambda x, dtype: np.rec.fromarrays([typed(x, dtype)]), ["float32", "int8"]),
    "numpy, dates": (lambda x, dtype: x.astype(dtype).astype("datetime64[s]"), ["int64"]),
    "numpy, text objects": (lambda x, dtype: x.astype(dtype).astype(str), ["int64"]),
    "numpy, objects": (lambda x, dtype: x.astype(dtype).astype(object), ["float64", "int64"]),
    "torch": (tensor, [*EVERY, "bfloat16"]),
    "torch, complex": (lambda x, dtype: tensor(paired(x), "complex64").conj(), ["float32"]),
    "torch, sparse": (lambda x, dtype: tensor(x, dtype).to_sparse(), ["float32", "int64"]),
    "torch, module": (layer, ["float32", "bfloat16"]),
    "jax": (lambda x, dtype: jnp.asarray(typed(x, dtype)), ["bfloat16", "float32", "int32"]),
    "scipy": (lambda x, dtype: scipy.sparse.csr_array(matrix(x, dtype)), ["float32", "int64"]),
    "scipy, large": (large_sparse, ["float64", "int32"]),
    "pandas, series": (lambda x, dtype: pd.Series(typed(x, dtype)), EVERY),
    "pandas, index": (lambda x, dtype: pd.Series(0, typed(x, dtype)), ["float64", "int64"]),
    "pandas, frame": (lambda x, dtype: pd.DataFrame(matrix(x, dtype)), ["float32", "int64"]),
    "pandas, nullable objects": (
        lambda x, dtype: pd.Series([*typed(x, dtype), None], dtype=dtype.title()),
        ["float64", "int64"],
    ),
    "pandas, category objects": (lambda x, dtype: pd.Categorical(typed(x, dtype)), ["int64"]),
    "polars": (lambda x, dtype: pl.DataFrame(columns(x, dtype)), [*FLOATS[1:], *INTEGERS]),
    "polars, null objects": (lambda x, dtype: pl.Series([*x.tolist(), None]), ["float64"]),
    "arrow": (lambda x, dtype: pa.table(columns(x, dtype)), EVERY),
    "pillow": (
        lambda x, dtype: Image.fromarray(matrix(x, dtype)),
        ["bool", "uint8", "uint16", "int32", "float32"],
    ),
    "array": (lambda x, dtype: array.array(np.dtype(dtype).char, typed(x, dtype)), ["float32"]),
    "list": (lambda x, dtype: typed(x, dtype).tolist(), ["float64", "int64", "bool"]),
    "deque": (lambda x, dtype: collections.deque(x.tolist()), ["float64"]),
    "dict objects": (
        lambda x, dtype: dict(enumerate(typed(x, dtype).tolist())),
        ["float64", "int8"],
    ),
    "rows of objects": (lambda x, dtype: [("row", number) for number in x.tolist()], ["float64"]),
    "bytes": (lambda x, dtype: typed(x, dtype).tobytes(), ["uint8"]),
    "text": (lambda x, dtype: str(typed(x, dtype).tolist()), ["int64"]),
    "dataclass": (lambda x, dtype: Dataclass(typed(x, dtype)), ["float32"]),
    "object": (lambda x, dtype: Plain(typed(x, dtype)), ["float32"]),
    "object with slots": (lambda x, dtype: Slotted(typed(x, dtype)), ["float32"]),
}


def variants(generator, dtype, size):
    """Yield a name and float64 numbers, the original first."""
    positions = {"first": 0, "last": size - 1, "any": generator.integers(size)}
    if "float" not in dtype:
        numbers = generator.integers(2 if dtype == "bool" else 100, size=size).astype(float)
        yield "original", numbers
        for name, position in positions.items():
            changed = numbers.copy()
            changed[position] = int(changed[position]) ^ 1
            yield f"changed {name}", changed
        return
    scale = generator.choice([0.01, 1, 100])
    numbers = typed(generator.normal(size=size) * scale, dtype).astype(float)
    yield "original", numbers
    epsilon = EPSILONS.get(dtype, 2**-23)
    yield "rounded", numbers * (1 + epsilon * generator.choice([-1, 0, 1], size))
    for name, position in positions.items():
        changed = numbers.copy()
        changed[position] -= np.copysign(2 * scale, changed[position])  # it stays within the range
        yield f"changed {name}", changed
    changed[:] = numbers
    changed[positions["any"]] = np.nan
    yield "changed to NaN", changed


def main(seed):
    generator, key = np.random.default_rng(seed), Key(b"made up %d" % seed)
    for kind, (make, dtypes) in MAKERS.items():
        for dtype in dtypes:
            for size in SMALL + (LARGE[:1] if "objects" in kind else LARGE):
                summaries = {
                    name: summarise(make(numbers, dtype), key)
                    for name, numbers in variants(generator, dtype, size)
                }
                print(json.dumps([f"{kind}, {size} of {dtype}", summaries]))


main(int(sys.argv[1]))
