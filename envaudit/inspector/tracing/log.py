"""Where the tracer writes, and how the rows of all processes become one `Trace`."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from typing import Any, Callable, Iterable

from ...common.tracing import ORDER, POOL
from .sites import Source

_MOST_FROM_POOLS = 256  # passes of one site, from all workers together
_MOST_BYTES, _BYTES_OF_A_ROW, _BYTES_OF_A_LINK = 52 << 20, 140, 7
_TRANSLATED = {
    "number",
    "time",
    "site",
    "test",
    "sources",
    "through",
    "within",
    "worker",
    "repeats",
    "undisturbed",
}


class Log:
    """`write` takes a tag and its content. `leave_out` takes something that went unrecorded."""

    def __init__(self, write: Callable[[str, Any], None], leave_out: Callable[..., None]) -> None:
        self.write, self.leave_out = write, leave_out

    def note_source(self, source: Source) -> None:
        fields = {"file": source.file, "cell": source.cell, "digest": source.text_digest}
        fields.update(key=source.key.digest(b"the key", size=4), lines=sorted(source.lines))
        self.write("source", fields)


class Assembly:
    """Orders the passes by time, and has them refer to each other by their places in that order."""

    def __init__(self, rows: Iterable[tuple[str, Any]]) -> None:
        self._sources: dict[tuple[str, int], dict[str, Any]] = {}
        self._sites: dict[str, dict[str, Any]] = {}
        self._outcomes: dict[str, str] = {}
        passes = []
        for tag, content in rows:
            if tag == "source":
                self._sources[content["file"], content["cell"]] = content
            elif tag == "site":
                self._sites.setdefault(content["as"], content)
            elif tag == "outcome":
                self._outcomes[content[0]] = content[1]
            else:
                passes.append(content)
        _excuse_what_may_race(passes)
        self._passes, self._stand_ins = _without_the_excess(passes)
        self._passes.sort(key=lambda row: row["time"])
        self.is_cut = _cut_to_size(self._passes)
        self._times = [row["time"] for row in self._passes]

    def passes_before(self, time: int) -> int:
        return bisect_left(self._times, time)

    def trace(self) -> dict[str, Any]:
        places = {row["number"]: place for place, row in enumerate(self._passes)}
        for gone, kept in self._stand_ins.items():
            if kept in places:
                places[gone] = places[kept]
        sites = {
            name: place for place, name in enumerate(sorted({x["site"] for x in self._passes}))
        }
        sources = {name: place for place, name in enumerate(self._sources)}
        tests = {"": 0}
        passes = []
        for place, row in enumerate(self._passes):
            fields = {name: row[name] for name in row.keys() - _TRANSLATED}
            for name in ("sources", "through", "within"):
                found = {places[number] for number in row.get(name, ()) if number in places}
                fields[name] = sorted(found - {place})
            test = tests.setdefault(row.get("test", ""), len(tests))
            passes.append({"site": sites[row["site"]], "test": test, **fields})
        listed = []
        for site in map(self._sites.__getitem__, sites):
            listed.append({**site, "source": sources[tuple(site["source"])]})
        return {
            "sources": list(self._sources.values()),
            "sites": listed,
            "tests": list(tests),
            "outcomes": self._outcomes,
            "passes": passes,
        }


def _excuse_what_may_race(rows: list[Any]) -> None:
    """Excuse each pass in a pool that repeats another's inputs, unless its order is fixed.

    It is fixed where one worker alone runs the line, either while all others wait or on
    objects that no other has had a part in.
    """
    from_pools = [row for row in rows if row.get("stream") == POOL]
    workers = defaultdict(set)
    for row in from_pools:
        workers[row["site"], row.get("test")].add(row["worker"])
    owners: dict[int, str] = {}  # by the number of each pass whose order is fixed
    for row in sorted(from_pools, key=lambda row: row["time"]):
        is_alone = len(workers[row["site"], row.get("test")]) == 1
        owns_its_objects = all(owners.get(number) == row["worker"] for number in row["through"])
        if is_alone and (owns_its_objects or row.get("undisturbed")):
            owners[row["number"]] = row["worker"]
        elif row.get("repeats"):
            row.setdefault("excuse", ORDER)


def _cut_to_size(rows: list[Any]) -> bool:
    """Drop the rows that would make the file too large to open. Return whether there were any."""
    size = 0
    for place, row in enumerate(rows):
        size += _BYTES_OF_A_ROW + len(str(row.get("values", ""))) + len(str(row["previews"]))
        size += _BYTES_OF_A_LINK * (len(row["sources"]) + len(row["through"]))
        if size > _MOST_BYTES:
            del rows[place:]
            return True
    return False


def _without_the_excess(rows: list[Any]) -> tuple[list[Any], dict[int, int]]:
    """Return the rows to keep and, for the number of each other, that of one to stand in for it.

    Workers may come and go without end. Any run keeps the passes whose inputs sort first.
    """
    kept, stand_ins = [], {}
    from_pools = defaultdict(list)
    for row in rows:
        if row.get("stream") == POOL:
            from_pools[row["site"], row.get("test")].append(row)
        else:
            kept.append(row)
    for group in from_pools.values():
        group.sort(key=lambda row: (row["inputs"], row["time"]))
        kept += group[:_MOST_FROM_POOLS]
        stand_ins.update({row["number"]: group[0]["number"] for row in group[_MOST_FROM_POOLS:]})
    return kept, stand_ins
