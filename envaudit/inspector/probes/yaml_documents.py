"""PyYAML: which type each spelling in a configuration file is given."""

from __future__ import annotations

from typing import Iterator

from ..probe import Probe, Target, table

SETUP = "import yaml"

CALLS = """
floats      repr(yaml.safe_load("[1e-3, 1.0e-3, 1.e3, 1.0e3, .5, -.5, +.5, 5., 1_0.5, ._1, 1:30.5, .inf, .NaN, 2.10]"))
integers    repr(yaml.safe_load("[010, 0o10, 0x1F, 0b11, 08, 1_000, 1:30, +1, -0]"))
words       repr(yaml.safe_load("[yes, No, on, OFF, y, n, true, ~, null, None, NaN, '']"))
dates       repr(yaml.safe_load("[2024-02-29, 2024-02-29T12:30:00+02:00, 2024-02-29 12:30:00.5]"))
merge       repr(yaml.safe_load("a: &a {x: 1, y: 2}\\nb: {y: 3, <<: *a}\\nc: 1\\nc: 2"))
blocks      repr(yaml.safe_load("a: >\\n  one\\n  two\\n\\nb: |-\\n  three\\nc: [x:1]"))
no_loader   repr(yaml.load("a: !!python/tuple [1]"))
dump        yaml.dump({"b": [1e-5, 1e17, None], "a": {"x": "1e3", "y": "no", "z": "caf\\u00e9"}})
"""


def probes(target: Target) -> Iterator[Probe]:
    return table("yaml", CALLS)
