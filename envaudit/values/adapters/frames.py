"""Tables and their columns: pandas, Polars and Arrow."""

from __future__ import annotations

import sys
from typing import Any, Callable, Iterator

from ..chunks import LENGTH, Chunk, NumpyChunk
from ..parts import Group, Labelled, Numbers, Objects, Part
from .arrays import array_part
from .table import BATCH, reads

_ARROW_FLOATS = {"halffloat": "float16", "float": "float32", "double": "float64"}
_STORED_AS_NUMBERS = ("CategoricalDtype", "DatetimeTZDtype", "PeriodDtype")
_TEXT_DTYPES = ("object", "str", "string")
_NUMERIC_DTYPES = ("float", "int", "uint", "bool")


@reads("pandas.DataFrame")
def pandas_frame(value: Any) -> Part:
    columns = (
        (name, pandas_column(value.iloc[:, position]))
        for position, name in enumerate(value.columns)
    )
    return Labelled(Group("frame", columns), [_pandas_axis(axis) for axis in value.axes])


@reads("pandas.Series")
def pandas_series(value: Any) -> Part:
    return Labelled(pandas_column(value), _pandas_axis(value.index))


@reads("pandas.Index", "pandas.ExtensionArray")
def pandas_column(value: Any) -> Part:
    numpy = sys.modules["numpy"]
    if isinstance(value.dtype, numpy.dtype):
        is_many_dates = value.dtype.kind in "mM" and len(value) > BATCH
        if value.dtype.kind in "biufc" or is_many_dates:
            return array_part(numpy.asarray(value), "series")
    elif len(value) > BATCH and type(value.dtype).__name__ in _STORED_AS_NUMBERS:
        return _as_stored(getattr(value, "array", value))
    starts = range(0, len(value), BATCH)
    if str(value.dtype) in _TEXT_DTYPES and getattr(value, "nlevels", 1) == 1:
        stored = getattr(value, "array", value)  # which pandas itself would list one by one
        runs = (numpy.asarray(stored[start : start + BATCH], object) for start in starts)
    else:
        items = getattr(value, "iloc", value)
        runs = (items[start : start + BATCH] for start in starts)
    return Objects("series", str(value.dtype), (len(value),), (list(run.tolist()) for run in runs))


def _as_stored(array: Any) -> Part:
    """Read many categories or zoned times without making an object of each."""
    numpy = sys.modules["numpy"]
    if hasattr(array, "codes"):
        return Labelled(array_part(array.codes, "series"), _pandas_axis(array.categories))
    if hasattr(array, "tz"):
        on_the_clock, universal = array.tz_localize(None), array.tz_convert(None)
        return Labelled(array_part(numpy.asarray(on_the_clock), "series"), numpy.asarray(universal))
    return array_part(array.asi8, "series")


@reads("pandas.CategoricalDtype")
def pandas_categories(value: Any) -> Part:
    return Group("category", [("categories", value.categories), ("ordered", value.ordered)])


def _pandas_axis(index: Any) -> Part:
    """Return an axis by its labels alone, as releases of pandas differ in how they store them."""
    if type(index).__name__ == "RangeIndex":  # which would keep a copy of itself once read whole

        def chunks() -> Iterator[Chunk]:
            for start in range(0, len(index), LENGTH):
                yield NumpyChunk(sys.modules["numpy"].asarray(index[start : start + LENGTH]))

        return Numbers("series", "int64", (len(index),), chunks)
    part = pandas_column(index)
    return part._replace(dtype="") if isinstance(part, Objects) else part


@reads("polars.DataFrame")
def polars_frame(value: Any) -> Part:
    return Labelled(Group("frame", zip(value.columns, value.get_columns())), list(value.columns))


@reads("polars.Series")
def polars_series(value: Any) -> Part:
    dtype = str(value.dtype).lower().replace("boolean", "bool")
    return _column(value, dtype, value.null_count(), lambda run: run.to_list())


@reads("pyarrow.Table", "pyarrow.RecordBatch")
def arrow_table(value: Any) -> Part:
    names = list(value.schema.names)
    return Labelled(Group("frame", zip(names, value.columns)), names)


@reads("pyarrow.Array", "pyarrow.ChunkedArray")
def arrow_column(value: Any) -> Part:
    dtype = _ARROW_FLOATS.get(str(value.type), str(value.type))
    return _column(value, dtype, value.null_count, lambda run: run.to_pylist())


def _column(column: Any, dtype: str, nulls: int, to_list: Callable[[Any], list[Any]]) -> Part:
    """Read a column of Polars or Arrow, neither of which needs numpy to be installed."""

    def runs(length: int) -> Iterator[Any]:
        return (column.slice(start, length) for start in range(0, len(column), length))

    def chunks() -> Iterator[Chunk]:
        for run in runs(LENGTH):
            if "numpy" in sys.modules:
                yield NumpyChunk(sys.modules["numpy"].asarray(run))
            else:
                yield Chunk(to_list(run))

    if dtype.rstrip("0123468") in _NUMERIC_DTYPES and not nulls:
        return Numbers("series", dtype, (len(column),), chunks)
    return Objects("series", dtype, (len(column),), map(to_list, runs(BATCH)))
