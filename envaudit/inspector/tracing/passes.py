"""Keeps the first passes of a site whole, and folds later ones into ever larger bundles.

A bundle takes constant space: its digests and its sums of floats only grow.
"""

from __future__ import annotations

from array import array
from collections import Counter
from hashlib import blake2b
from time import monotonic_ns
from typing import Any, Callable, Iterator, Sequence

from ...values.chunks import chunk_of_buffer
from ...values.private import Reduction, summary_of_totals
from ...values.totals import Totals
from .looks import Look
from .sites import Site

_WHOLE, _WHOLE_IN_A_TEST, _WHOLE_IN_A_POOL = 8, 3, 32
_ALL_THE_REST = 1 << 16  # more than the gates let through
_MOST_LINKS, _MOST_PREVIEWS, _FLOATS_AT_A_TIME = 32, 32, 4096
# Once a site has read this many elements, it skips ever more of its passes.
_WORK = 1 << 27


class Bundle:
    """One pass of a site, or several in a row. It becomes a `fingerprint.trace.Pass`."""

    def __init__(self, number: int, site: Site, first: int, size: int) -> None:
        self.number, self.site, self.first, self.size = number, site, first, size
        self.time = self.count = 0
        self.fields: dict[str, Any] = {}  # those that any pass of it may set
        self.sources: set[int] = set()
        self.through: set[int] = set()
        self.previews: list[str] = []
        self.parts: list[tuple[str, Reduction]] = []  # of a whole pass, unless they are too many
        self.outside: dict[str, Any] = {}  # digests of files and generators, by their fields
        self.inputs, self.results = blake2b(digest_size=16), blake2b(digest_size=16)
        self._rest = blake2b(digest_size=16)
        self._forms: set[str] = set()
        self._floats: list[float] = []
        self._totals: Totals | None = None
        self._dtype = "float64"

    def link(self, sources: Sequence[int], through: Sequence[int]) -> None:
        if len(self.sources) < _MOST_LINKS:
            self.sources.update(sources[:_MOST_LINKS])
        if len(self.through) < _MOST_LINKS:
            self.through.update(through[:_MOST_LINKS])

    def add(self, inputs: bytes, results: Sequence[Look]) -> None:
        self.count += 1
        self.time = self.time or monotonic_ns()
        self.inputs.update(inputs)
        for look in results:
            self.results.update(look.token)
            if len(self._forms) < _MOST_LINKS:
                self._forms.add(look.form)
            self._rest.update(look.rest)
            self._floats += look.floats
            if look.has_16_bits:
                self._dtype = "bfloat16"
        if len(self._floats) > _FLOATS_AT_A_TIME:
            self._add_floats()

    def note(self, field: str, data: bytes) -> None:
        self.outside.setdefault(field, blake2b(digest_size=16)).update(data)

    def show(self, preview: Callable[[], str]) -> None:
        if len(self.previews) < _MOST_PREVIEWS:
            self.previews.append(preview())

    def row(self, label: object) -> dict[str, Any]:
        """Return its fields. The same `label` gives the same key, so the values can be compared."""
        key = self.site.source.key.for_label(self.site.id, label)
        row = {
            "number": self.number,
            "time": self.time,
            "first": self.first,
            "count": self.count,
            "inputs": key.digest(self.inputs.digest(), size=4),
            "result": key.digest(self.results.digest(), size=4),
            "form": key.digest(ascii(sorted(self._forms)).encode(), size=2),
            "sources": list(self.sources),
            "through": list(self.through),
            "previews": self.previews,
            **self.fields,
        }
        for name, digest in self.outside.items():
            row[name] = key.digest(digest.digest(), size=4)
        if self.parts:
            row["values"] = {name: part.summary(key.for_label(name)) for name, part in self.parts}
        elif self._floats or self._totals:
            totals = self._add_floats()
            row["values"] = {"": summary_of_totals("floats", [totals.count], totals, key)}
            row["rest"] = key.digest(self._rest.digest(), size=4)
        if self.first:  # a seal without the key serves only edited code, and doubles the size
            for summary in row.get("values", {}).values():
                summary[4] = summary[4][:1] if summary[0] == "sealed" else summary[4]
        return row

    def _add_floats(self) -> Totals:
        self._totals = self._totals or Totals("float64", with_logarithms=True)
        self._totals.dtype = "float64"  # while it adds. The dtype that it ends with sets the limit
        self._totals.add(chunk_of_buffer(array("d", self._floats).tobytes(), "d"))
        self._totals.dtype, self._floats = self._dtype, []
        return self._totals


class Track:
    """The passes of one site, in one test and one stream."""

    def __init__(self, is_in_a_test: bool, is_in_a_pool: bool) -> None:
        self.begun = self.passes = self.work = 0
        self._bundle: Bundle | None = None
        self.with_inputs: Counter[bytes] = Counter()
        self._is_in_a_test, self._is_in_a_pool = is_in_a_test, is_in_a_pool

    def skips(self) -> bool:
        """Count a pass that begins, and return whether its values are too many to read."""
        self.begun += 1
        return self.work >= _WORK and bool(self.begun % (3 ** (8 * self.work // _WORK - 7)))

    def next_bundle(self, site: Site, is_plain: bool, numbers: Iterator[int]) -> Bundle:
        """Count a pass that is traced, and return the bundle that it belongs to."""
        bundle = self._bundle
        if bundle is None or self.passes >= bundle.first + bundle.size:
            bundle = self._bundle = Bundle(next(numbers), site, self.passes, self._size(is_plain))
        self.passes += 1
        return bundle

    def _size(self, is_plain: bool) -> int:
        """A suite runs the same lines for each of many tests, so its bundles are larger."""
        if self._is_in_a_pool:
            return 1 if self.passes < _WHOLE_IN_A_POOL else self.passes
        if not self._is_in_a_test:
            return 1 if self.passes < _WHOLE else self.passes
        if is_plain:
            return 1 if self.passes == 0 else _ALL_THE_REST
        return 1 if self.passes < _WHOLE_IN_A_TEST else 7 * self.passes
