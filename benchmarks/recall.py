"""Prints how many changes between real versions are caught, and how many controls raise an alarm.

python -m benchmarks.recall [WORD...]   only the pairs that mention one of these words
"""

import re
import sys
from collections import Counter
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

import msgspec

import envaudit
from tests.environments import Environment


class Pair(msgspec.Struct, forbid_unknown_fields=True):
    sides: tuple[str, str]
    both: str = ""
    python: str = "3.11"
    conda: bool = False
    first: tuple[str, ...] = ()
    later: tuple[str, ...] = ()

    @property
    def culprit(self):
        return re.split("=", self.sides[1])[0].replace("pytorch", "torch")

    def environment(self, side):
        if self.culprit == "python":
            return Environment(python=side.rpartition("=")[2])
        return Environment(
            **{"conda" if self.conda else "pip": f"{side} {self.both}".strip()}, python=self.python
        )


def pairs(*words):
    listed = msgspec.toml.decode(
        Path(__file__).with_name("pairs.toml").read_bytes(), type=dict[str, list[Pair]]
    )["pairs"]
    return [
        pair for pair in listed if not words or any(word in " ".join(pair.sides) for word in words)
    ]


@cache
def measured(environment, deep):
    return envaudit.snapshot(environment.build(), deep=deep)


def score(pair, deep):
    """Yield (group, outcome, what). Known changes only explain, so this scores measurement."""
    sides = [measured(pair.environment(side), deep) for side in pair.sides]
    report = envaudit.diff(*sides)
    errors = [finding for finding in report.findings if finding.severity == "error"]
    if not (pair.first or pair.later):
        yield (
            "controls",
            "false alarm" if report.exit_status() else "quiet",
            " ".join([*pair.sides, *(e.subject for e in errors)]),
        )
    for group, changes in (("first", pair.first), ("later", pair.later)):
        for change in changes:
            is_named = any(
                fnmatchcase(error.subject, change.rstrip("?")) and error.cause == pair.culprit
                for error in errors
            )
            if change.endswith("?") and "avx512f" not in sides[0].system.instruction_sets:
                yield group, "absent on this CPU", change
            else:
                yield (
                    group,
                    "named"
                    if is_named
                    else "flagged"
                    if errors and errors[0].cause == pair.culprit
                    else "missed",
                    change,
                )


def main():
    totals = {}
    for depth in ("default", "deep"):
        for pair in pairs(*sys.argv[1:]):
            for group, outcome, what in score(pair, depth == "deep"):
                totals.setdefault((depth, group), Counter())[outcome] += 1
                if outcome not in ("named", "quiet"):
                    print(f"{depth}: {outcome}: {what}", flush=True)
    for (depth, group), outcomes in totals.items():
        print(
            f"{depth:8}{group:9}{outcomes.total():3}: "
            + ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
        )


if __name__ == "__main__":
    main()
