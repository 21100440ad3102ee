"""Reading and writing fingerprints: as people save them, damaged, too large, older and newer."""

import json
from pathlib import Path

import jsonschema
import msgspec
import pytest

import envaudit as api
from envaudit.fingerprint import Lock
from tests.command import EXAMPLES, ROOT, envaudit, read, report, write
from tests.environments import BARE

OLD, NEW = EXAMPLES / "imageio-2.19.5.json", EXAMPLES / "imageio-2.31.1.json"


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: f"My laptop {{the old one}}:\n\n```json\n{text}```\n\nThanks!".encode(),
        lambda text: json.dumps(json.loads(text), indent=4).encode(),
        lambda text: json.dumps(json.loads(text), indent="\xa0").encode(),
    ],
    ids=["BOM", "PowerShell", "Markdown", "reformatted", "web page"],
)
def test_a_fingerprint_is_read_however_it_was_saved(saved):
    Path("saved.json").write_bytes(saved(OLD.read_text()))
    assert api.load("saved.json") == api.load(OLD)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        ("", "empty"),
        ("Dear diary,\n", "neither a fingerprint"),
        ('{"schema": 1, "verdict": "drift"}', "neither a fingerprint"),
        (OLD.read_text()[:50_000], "cut short"),
        ('{"envaudit": 1, "depth": "default", "packages": []}', "$.packages"),
        ('{"envaudit": 1, "depth": "default", "results": [1]}', "format 1"),
        ('{"envaudit": 2, "pinned_by": "lock", "platforms": {}}', "no platform"),
        ('{"envaudit": 99, "something": "new"}', "upgrade"),
        ('{"envaudit": 1,\n<<<<<<< HEAD\n}', "merge conflicts"),
        ('{"envaudit": 1, "x": ' + "[" * 5_000_000 + "}", "nested too deeply"),
    ],
    ids=range(11),
)
def test_an_unreadable_file_exits_2_with_its_name_and_the_cause(content, cause):
    if content is not None:
        write("bad.json", content)
    (line,) = envaudit("diff", OLD, "bad.json", status=2).stderr.splitlines()
    assert "bad.json" in line and cause in line


def test_a_file_past_the_limit_is_refused():
    with open("huge.json", "wb") as file:
        file.truncate(65 << 20)
    assert "limit of 64 MiB" in envaudit("doctor", "huge.json", status=2).stderr


def test_a_report_never_overwrites_its_input():
    mine = write("mine.json", OLD.read_text())
    envaudit("diff", mine, NEW, "-o", mine, status=2)
    assert mine.read_text() == OLD.read_text()


def test_the_published_schema_is_current_and_fits_real_files(captured):
    schema = read(ROOT / "docs" / "fingerprint.schema.json")
    _, definitions = msgspec.json.schema_components([api.Fingerprint, Lock])
    assert schema["$defs"] == json.loads(json.dumps(definitions))
    for path in (OLD, captured(BARE, command="lock")):
        jsonschema.validate(read(path), schema)


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.json")), ids=lambda path: path.stem)
def test_each_example_is_healthy(path):
    assert report("doctor", path, status=0)["counts"]["measured"] > 700
