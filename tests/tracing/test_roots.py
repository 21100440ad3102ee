"""What a diff of two recordings blames, and what it lets pass."""

import pytest

from tests.command import envaudit, findings, report, suspects, write
from tests.environments import Environment
from tests.tracing.runs import NUMPY, PANDAS, RAPIDFUZZ, SCORE, errors, marked, recorded

THREE_BUGS = """
import pandas as pd
stock = pd.DataFrame({
    "part": ["bolt", "nut", None, "gear"],
    "size": pd.Categorical(["s", "s", "l", "l"], ["s", "m", "l"]),
    "left": [4.0, None, 7.0, 1.0],
})
by_size = stock.groupby("size")["left"].count()  # root
print(len(by_size))
labels = stock["part"].astype(str)  # root
print(labels.str.upper().tolist())
stock["left"].fillna(0, inplace=True)  # root
print(stock["left"].mean())
"""
MENDED = (
    THREE_BUGS.replace('groupby("size")', 'groupby("size", observed=False)')
    .replace(".astype(str)", '.fillna("none").astype(str)')
    .replace(".fillna(0, inplace=True)", ' = stock["left"].fillna(0)')
)


def test_three_independent_bugs_are_three_errors_and_pass_once_mended():
    found = errors(recorded(PANDAS, THREE_BUGS))
    assert [each["subject"] for each in found] == marked(THREE_BUGS)
    assert {suspects(each)[0] for each in found} == {"pandas"}
    assert "groupby's default for `observed`" in found[0]["known"]
    assert "what the script prints or writes" in found[0]["reaches"]
    result = report("diff", *recorded(PANDAS, MENDED), status=0)
    assert findings(result, code="drift", severity="warning")  # the probes, which it does not meet
    assert envaudit("diff", "a.json", "b.json").stdout.count("probes differ") == 1


def test_a_change_through_a_view_is_placed():
    script = """
import pandas as pd
table = pd.DataFrame({"a": [1, 2, 3], "b": [4, 5, 6]})
column = table["a"]
column.iloc[0] = 9  # root
print(table.sum().tolist())
"""
    assert [each["subject"] for each in errors(recorded(PANDAS, script))] == marked(script)


def test_another_form_is_the_root_only_if_a_value_then_differs():
    script = """
import pandas as pd
days = pd.to_datetime(pd.Series(["2024-01-01", "2024-03-01"]))  # root
print(days.dt.month.tolist())
"""
    assert findings(report("diff", *recorded(PANDAS, script), status=0), code="harmless")
    (error,) = errors(recorded(PANDAS, script + 'print(days.astype("int64").tolist())'))
    assert [error["subject"]] == marked(script) and "script.py:5" in error["message"]


def test_a_call_at_fault_is_not_also_called_harmless():
    script = """
import pandas as pd
table = pd.DataFrame({"age": [1.5] * 500, "joined": pd.to_datetime(["2021-03-01"] * 500)})
table["seconds"] = table["joined"].astype("int64") // 10**9
table.dropna().to_csv("out.csv")
"""
    result = report("diff", *recorded(PANDAS, script), status=1)
    assert "to_datetime" in result["findings"][0]["call"]
    assert not findings(result, code="harmless", call=result["findings"][0]["call"])


def test_an_object_that_cannot_be_read_names_the_line_that_changed_it():
    script = """
import numpy as np
from sklearn.cluster import KMeans
points = np.random.default_rng(0).normal(size=(300, 2))
model = KMeans(9, random_state=0)
model.fit(points)
print(model.inertia_)  # root
print(model.predict(points[:20]))
"""
    pair = [Environment(f"numpy==1.26.4 scikit-learn=={each}") for each in ("1.3.2", "1.4.2")]
    first = errors(recorded(pair, script))[0]
    assert [first["subject"]] == marked(script) and suspects(first)[0] == "scikit-learn"
    assert "KMeans.fit at script.py:6" in first["message"] and "`n_init`" in first["known"]


@pytest.mark.parametrize(("passes", "odd"), [(1000, 776), (200_000, 150_001)])
def test_one_odd_pass_of_a_long_loop_is_found(passes, odd):
    script = f"""{SCORE}
total = 0
for number in range({passes}):
    word = "ABC" if number == {odd} else "abc"
    total += round(fuzz.WRatio(word, "abc"))  # root
print(total)
"""
    first = errors(recorded(RAPIDFUZZ, script))[0]
    assert [first["subject"]] == marked(script) and suspects(first)[0] == "rapidfuzz"


def test_an_exception_on_one_side_is_a_root_even_if_it_is_caught():
    script = """
import numpy as np
try:
    step = np.uint8(1) + 300  # root
except OverflowError:
    step = 0
print(step)
"""
    (error,) = errors(recorded(NUMPY, script))
    assert [error["subject"]] == marked(script) and "raises OverflowError" in error["message"]


VARYING = """
import datetime, logging, os, random, tempfile, time, uuid
import numpy as np

class Job:
    def __init__(self):
        self.started, self.spent, self.name = time.time(), 0.0, f"job {uuid.uuid4()} {os.getpid()}"
    def generator(self):
        return np.random.default_rng(SEED)

SEED = 3
job, waits = Job(), []
for _ in range(5000):
    tick = time.perf_counter()
    waits.append(time.perf_counter() - tick)
    job.spent += waits[-1]
print(job, job.name, job.spent, np.mean(waits), datetime.datetime.now().isoformat(), id(job))
for word in {"ash", "birch", "cedar", "elm"}:
    print(word.upper(), np.char.str_len(word), ", ".join({word, "fir", "gum"}))
with tempfile.NamedTemporaryFile("w+") as file:
    print(os.path.basename(file.name), file.name, time.time(), file=file, flush=True)
    print(open(file.name).read().split())
print(random.random(), np.random.default_rng().random())
if time.time_ns() % 2000 < 1000:
    print("early")
x = job.generator().normal(size=(40, 4))
scaled = (x - x.mean(0)) / x.std(0)
print(np.linalg.norm(scaled.T @ scaled).round(3), np.sort(x[:, 0])[:3].round(3))
"""


def test_what_varies_between_any_two_runs_is_counted_and_not_blamed():
    result = report("diff", *recorded(NUMPY, VARYING), status=0)
    assert result["counts"]["lines_varying"] >= 8
    script = VARYING + "print((job.generator().random(3, 'float32') * np.float64(3)).tobytes())"
    (error,) = errors(recorded(NUMPY, script))
    assert error["subject"] == f"script.py:{script.count(chr(10)) + 1}"


def test_an_unseeded_script_is_unverified():
    script = "import numpy as np\nx = np.random.rand(50, 3)\nprint(np.cov(x.T).sum(), x.max())"
    (doubt,) = findings(report("diff", *recorded(NUMPY, script), status=3), code="not-measured")
    assert "unseeded" in doubt["message"]


def test_a_second_run_finds_what_else_varies():
    script = f"""{SCORE}
import ctypes
print(ctypes.CDLL(None).getpid())
print(fuzz.ratio("ab", "ac"))
"""
    (error,) = errors(recorded(RAPIDFUZZ, script))
    assert "--twice" in error["fix"]
    report("diff", *recorded(RAPIDFUZZ, script, "--twice"), status=0)


def test_rounding_that_turns_into_text_or_a_branch_is_no_root():
    script = """
import numpy as np
x = np.random.default_rng(0).normal(size=(200, 200)).astype("float32")
y = np.exp(x) @ np.sin(x)
print(repr(y[0, 0]), y.tobytes()[:64], (y - y.round(2)).argmax(), "%.9f" % y.sum())
for value in y[0]:
    print("odd" if value.view("int32") % 2 else "even")
"""
    kernels = {"OPENBLAS_CORETYPE": "Nehalem"}
    pair = recorded(NUMPY, script, variables=({}, kernels))
    assert findings(report("diff", *pair, status=0), code="rounding", device="")


@pytest.mark.parametrize(
    ("reading", "words"),
    [
        ("float(os.environ['SCALE'])", "a variable"),
        ("'2' in os.environ", "a variable"),
        ("np.loadtxt(os.environ['FILE'])", "a file"),
        ("float(open(os.environ['FILE']).read())", "a file"),
    ],
)
def test_an_input_from_outside_is_called_that(reading, words, tmp_path):
    sides = [
        {
            "SCALE": scale,
            "FILE": write(tmp_path / f"{scale}.txt", scale),
            scale: "",
            "UNUSED": scale,
        }
        for scale in ("2", "3")
    ]
    script = f"import os, numpy as np\nos.getenv('UNUSED')\nscale = {reading}\nnp.ones(3) * scale"
    (error,) = errors(recorded([NUMPY[0]] * 2, script, variables=sides))
    assert error["subject"] == "script.py:3" and words in error["message"]
    assert not error["suspects"]


def test_the_same_file_under_another_path_agrees(tmp_path):
    sides = [{"FILE": write(tmp_path / name / "data.txt", "1 2 3")} for name in ("here", "there")]
    script = (
        "import os, numpy as np\npath = os.environ['FILE']\nprint(path, np.loadtxt(path).sum())"
    )
    report("diff", *recorded(NUMPY, script, variables=sides), status=0)


def test_an_edited_script_is_unverified():
    script = SCORE + "print(fuzz.ratio('ab', 'ac'))"
    a, _ = recorded([RAPIDFUZZ[0]] * 2, script)
    write("script.py", script + " ; pass")
    envaudit("record", "--python", RAPIDFUZZ[0].build(), "-o", "edited.json", "script.py")
    assert "the code differs" in envaudit("diff", a, "edited.json", status=3).stdout


def test_an_own_probe_blames_what_it_called():
    write("checks.py", SCORE + "import IPython\ndef score():\n    return [fuzz.WRatio('A', 'a')]")
    for name, environment, extra in zip("ab", RAPIDFUZZ, ("decorator==5.1.1", ""), strict=True):
        target = Environment(f"{environment.pip} {extra}").build()
        options = ("--probe", "checks:score", "-o", f"{name}.json")
        envaudit("snapshot", "--python", target, *options, status=0)
    (error,) = errors(("a.json", "b.json"))
    assert suspects(error) == ["rapidfuzz"] and "checks.py:4" in error["message"]


def test_a_difference_that_the_script_undoes_passes():
    script = """
import pandas as pd
sizes = pd.Categorical(["s", "s", "l"], ["s", "m", "l"])
counts = pd.Series([1, 2, 3]).groupby(sizes).count()
print(counts.reindex(["s", "m", "l"], fill_value=0).tolist())
"""
    result = report("diff", *recorded(PANDAS, script), status=0)
    assert findings(result, code="harmless", severity="warning", subject="script.py:4")


def test_the_runs_own_files_may_have_any_names():
    script = """
import glob, tempfile, uuid, numpy as np
folder = tempfile.mkdtemp(dir=".")
for number in range(9): np.savetxt(f"{folder}/{uuid.uuid4()}.txt", np.arange(3) + number)
print(int(sum(np.loadtxt(file).sum() for file in glob.glob(f"{folder}/*"))))
print(np.linspace(0, 1, 5).cumsum().max().item(), np.eye(2).trace().item())
"""
    report("diff", *recorded(NUMPY, script), status=0)


@pytest.mark.parametrize("separator", [": ", ","])
def test_a_result_that_is_printed_beside_a_path_still_counts(separator):
    script = f"""{SCORE}
import tempfile
score = fuzz.WRatio("A", "a")  # root
print(f"{{tempfile.gettempdir()}}/{{__import__('os').getpid()}}{separator}{{score}}")
"""
    assert [each["subject"] for each in errors(recorded(RAPIDFUZZ, script))] == marked(script)
    report("diff", *recorded([RAPIDFUZZ[0]] * 2, script), status=0)


def test_a_result_that_is_printed_beside_the_time_still_counts():
    script = """
import time, numpy as np
shown = repr(np.float64(3))  # root
print(f"{time.time()} {shown}")
"""
    assert [each["subject"] for each in errors(recorded(NUMPY, script))] == marked(script)


def test_a_literal_does_not_come_from_an_equal_result():
    script = """
import numpy as np
print(np.char.str_len("ash"))
scaled = np.random.default_rng(0).random(3, "float32") * np.float64(2)  # root
print(scaled.tobytes())
"""
    assert [each["subject"] for each in errors(recorded(NUMPY, script))] == marked(script)
