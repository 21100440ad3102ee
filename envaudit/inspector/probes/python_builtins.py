"""Python itself: the arithmetic, text and shuffling that data pipelines lean on."""

from __future__ import annotations

from typing import Iterator

from ..probe import Probe, Target, table

SETUP = """
import csv
import datetime
import enum
import io
import json
import math
import mimetypes
import pathlib
import random
import re
import statistics
import tempfile
import textwrap
import unicodedata
import urllib.parse as urls
from .inputs import noise
numbers = noise(40)
text = "Caf\\u00e9 STRA\\u1e9eE \\u0130\\u01c5 \\ufb01n\\u00bd \\u0663 a\\u00a0b\\u2028c\\x1cd"
generator = random.Random(7)
def glob(pattern):
    with tempfile.TemporaryDirectory() as folder:
        root = pathlib.Path(folder)
        (root / "cats").mkdir()
        for name in ("a.png", ".b.png", "cats/c.png"):
            (root / name).touch()
        return sorted(path.relative_to(root).as_posix() for path in root.glob(pattern))
"""

CALLS = """
sum             sum(numbers), sum([0.1] * 10), math.fsum(numbers), math.hypot(3e200, 4e200)
round           [round(value, digits) for value in (0.5, 1.5, 2.675, -0.125) for digits in (0, 2)]
statistics      statistics.mean(numbers), statistics.stdev(numbers), statistics.median(numbers)
mode_ties       statistics.mode([1, 1, 2, 2])
float_text      repr(0.1 + 0.2), f"{1e16} {1e-5} {2.5:.0f} {1234.5:,}", float("1_0.5")
padding         f"{'ab':05}", f"{-3:05}"
enum_format     member = $enum.TRAIN; f"{member}", str(member), json.dumps(member)
case            text.lower(), text.upper(), text.casefold(), text.title()
split           text.split(), text.splitlines()
normalize       [unicodedata.normalize(form, text) for form in ("NFD", "NFKC")]
regex           re.findall(r"\\w+", text), re.sub("x*", "-", "axb"), re.split(r"\\b", "a b"), re.escape("a/b c_d!")
json            json.dumps({"a": float("nan"), 1: 1e100, None: "\\u00e9"}), json.loads("[1e400, -0, 1.0]")
csv             list(csv.reader(io.StringIO('a,"b""c", d\\n\\n,None\\n'))), [type(row).__name__ for row in csv.DictReader(["a", "1"])]
dates           str(datetime.datetime.fromisoformat("2024-02-29T12:30:00.120")), str(datetime.datetime.strptime("69-1-2", "%y-%m-%d"))
path_parts      [(path.stem, path.suffix) for path in map(pathlib.PurePosixPath, ("a.tar.gz", ".env", "b."))]
query           urls.parse_qsl("a=1;b=2&c=")
glob            [glob(pattern) for pattern in ("**", "*/", "**/*.png")]
mimetypes       [mimetypes.MimeTypes().guess_type("a." + suffix)[0] for suffix in "bmp webp avif heic flac wav json".split()]
text_tools      textwrap.wrap("one-two three\\tfour", 6), "abc".replace("", "-", 2), urls.quote("a~b c"), urls.urlsplit(" a:80/b").scheme
hash            [hash(1.5), hash(-1), hash((1, 2)) % 2**30], list({40, 8, 3, 17})
"""
STREAMS = """
random          [generator.random(), generator.uniform(2, 3), generator.gauss(0, 1), generator.betavariate(0.4, 0.4)]
integers        [generator.randint(0, 99), generator.randrange(2**40), generator.getrandbits(9)]
shuffle         items = list(range(12)); generator.shuffle(items); items
sample          generator.sample(range(99), 6), generator.choices(range(9), k=6), generator.choice(range(64))
text_seed       random.Random("fold 1").random()
"""


def probes(target: Target) -> Iterator[Probe]:
    enums = {
        "str": 'enum.Enum("Split", {"TRAIN": "train"}, type=str)',
        "int": 'enum.IntEnum("Split", "TRAIN")',
    }
    yield from table("python", CALLS, enum=enums)
    yield from table("python.random", STREAMS, "seeded")
