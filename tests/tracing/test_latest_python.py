"""The latest Python, whose syntax and workers are new, with the latest release of each library."""

import pytest

from tests.command import envaudit, findings, read, report, write
from tests.environments import LATEST, LATEST_PYTHON
from tests.tracing.runs import errors, marked, recorded
from tests.tracing.test_unchanged import COMPILED, plain_and_recorded

SYNTAX = """
import contextlib, sys
lazy import colorsys
with contextlib.nullcontext():
    lazy from fractions import Fraction
type Rows[T] = list[list[T]]
def first[T](rows: Rows[T], unused: NotDefinedYet = None) -> T: return rows[0][0]
rows, width = [[1, 2], [3]], 4
print("colorsys" in sys.modules, "fractions" in sys.modules, first(rows))
print([*sorted(row) for row in rows], {**dict.fromkeys(row, 0) for row in rows})
print(sum(*row for row in rows), {*row for row in rows})
template = t"{len(rows) + 1!r:>{width}} rows"
print([(each.value, each.expression, each.format_spec) for each in template.interpolations])
try: int("x")
except KeyError, ValueError: print(colorsys.rgb_to_hsv(1, 0, 0), Fraction(1, 2) * 3)
"""


def test_new_syntax_behaves_as_before_and_is_traced():
    plain_and_recorded(LATEST_PYTHON, SYNTAX)
    assert "sorted" in {site["call"] for site in read("a.json")["recording"]["trace"]["sites"]}


def test_a_frozendict_is_read():
    write("checks.py", "import os\ndef answer(): return frozendict(x=float(os.environ['X']))")
    for name in "12":
        options = ("--python", LATEST_PYTHON.build(), "--only=python.sum", "--probe=checks:answer")
        envaudit("snapshot", *options, "-o", f"{name}.json", env={"X": name}, status=0)
    assert findings(report("diff", "1.json", "2.json", status=1), code="drift")


@pytest.mark.parametrize("start", [None, "spawn"], ids=["the default", "spawn"])
def test_a_workers_lines_are_traced(start):
    script = f"""
import multiprocessing, os
def scaled(number):
    return number * float(os.environ["SCALE"])  # root
if __name__ == "__main__":
    with multiprocessing.get_context({start!r}).Pool(2) as pool: print(pool.map(scaled, range(5)))
"""
    scales = [{"SCALE": each} for each in "23"]
    found = errors(recorded([LATEST_PYTHON] * 2, script, variables=scales))
    assert [each["subject"] for each in found] == marked(script)
    report("diff", *recorded([LATEST_PYTHON] * 2, script, variables=scales[:1] * 2), status=0)


@pytest.mark.slow
def test_the_latest_libraries_are_healthy():
    result = report("doctor", "--python", LATEST.build(), status=0)
    assert result["counts"]["measured"] > 2500 and not findings(result, code="not-measured")


@pytest.mark.slow
def test_the_latest_torch_compiles_the_original_code():
    plain_and_recorded(LATEST, COMPILED["torch"])


@pytest.mark.slow
def test_training_with_workers_and_pandas_is_as_before():
    script = """
import warnings, pandas as pd, torch
warnings.showwarning = lambda message, kind, file, line, *rest: print(kind.__name__, line)
class Rows(torch.utils.data.Dataset):
    def __len__(self): return 8
    def __getitem__(self, index): return torch.arange(4.0).roll(index)
if __name__ == "__main__":
    table = pd.DataFrame({"a": [1, 2]})
    table["a"][0] = 5
    torch.manual_seed(0)
    model = torch.nn.Linear(4, 1)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for batch in torch.utils.data.DataLoader(Rows(), 2, num_workers=1):
        model(batch).square().mean().backward()
        optimizer.step()
    print(table, model.bias.item())
"""
    plain_and_recorded(LATEST, script)
    calls = {site["call"] for site in read("a.json")["recording"]["trace"]["sites"]}
    assert "torch.Tensor.roll" in calls
