"""Each view shows the user's line, and what it gave on each side."""

import html
from pathlib import Path

import pytest

from tests.command import envaudit, read, write
from tests.tracing.runs import PANDAS, RAPIDFUZZ, errors, recorded

LINE = 'best = process.extractOne("NURSE", ["nurse", "NURSERY <b>"])[0]'
SCRIPT = f"from rapidfuzz import process\n{LINE}\nprint(best)\n"


@pytest.mark.parametrize("view", ["text", "markdown", "html"])
def test_the_source_line_and_the_values_are_shown(view):
    pair = recorded(RAPIDFUZZ, SCRIPT, "--values")
    shown = envaudit("diff", *pair, "--format", view, env={"COLUMNS": "200"}, status=1).stdout
    assert "<b>" not in shown.partition("extractOne")[2].partition("\n")[0] or view != "html"
    shown = html.unescape(shown)
    assert LINE in shown and "script.py:2" in shown and "'nurse'" in shown.replace(LINE, "")


def test_a_line_break_in_a_value_is_shown_as_in_python():
    pair = recorded(RAPIDFUZZ, SCRIPT.replace('"nurse"', r'"nur\nse"'), "--values")
    assert r"nur\nse" in errors(pair)[0]["message"]


def test_a_line_is_shown_only_from_the_code_that_was_recorded():
    pair = recorded(RAPIDFUZZ, SCRIPT)
    assert "nurse" not in Path("a.json").read_text().lower()
    write("script.py", SCRIPT.replace("\n", "\r\n"))
    assert errors(pair)[0]["line"]["text"] == LINE
    write("script.py", "# moved\n" + SCRIPT)
    assert errors(pair)[0]["line"]["text"] == ""


def test_github_gets_an_annotation_on_the_line():
    done = envaudit("diff", *recorded(RAPIDFUZZ, SCRIPT), env={"GITHUB_ACTIONS": "true"}, status=1)
    assert ",file=script.py,line=2::" in done.stderr.splitlines()[0]


def test_values_name_the_columns_that_vanished():
    script = """
import pandas as pd
table = pd.DataFrame({"shop": ["a", "a", "b"], "units": [1, 2, 3]})
print(table.groupby("shop").apply(lambda rows: rows.head(1)))
"""
    assert "now without shop" in errors(recorded(PANDAS, script, "--values"))[0]["message"]


def test_a_trace_that_refers_to_nothing_is_refused():
    a, b = recorded(RAPIDFUZZ, SCRIPT)
    made_up = read(a)
    made_up["recording"]["trace"]["passes"][0]["sources"] = [99]
    assert "does not hold" in envaudit("diff", write("made-up.json", made_up), b, status=2).stderr
