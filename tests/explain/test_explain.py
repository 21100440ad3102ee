import subprocess
from fnmatch import filter as matching

import pytest

from envaudit.codes import CODES
from envaudit.diagnose.known import known_changes
from envaudit.explain.scripts import catalogue, script
from envaudit.severity import USUAL
from tests.command import envaudit, read, write
from tests.environments import CUDA_BUILD, DATA_STACK, NEW_IMAGEIO, OLD_IMAGEIO, python_in

RUN_ALL = """
import contextlib, glob, io, warnings
warnings.simplefilter("ignore")
for path in glob.glob("scripts/*.py"):
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            exec(open(path, encoding="utf-8").read(), {"__name__": "__main__"})
    except Exception as error:
        print(path, repr(error))
"""


def test_a_script_reproduces_the_drift_without_envaudit():
    write("repro.py", envaudit("explain", "imageio.imread.1bit_grey_png", status=0).stdout)
    old, new = (
        subprocess.check_output([python_in(side.build()), "repro.py"], text=True)
        for side in (OLD_IMAGEIO, NEW_IMAGEIO)
    )
    assert "255" in old and "True" in new


@pytest.mark.slow
def test_the_script_of_every_kind_of_probe_runs(captured):
    results, probes = read(captured(DATA_STACK, "--deep"))["results"]["cpu"], catalogue()
    assert results.keys() <= probes.keys()
    one_of_each = {
        ".".join(probe.split(".")[:2]): probe
        for probe, result in results.items()
        if "status" not in result
    }
    for probe in one_of_each.values():
        write(f"scripts/{probe}.py", script(*probes[probe]))
    assert len(one_of_each) > 200
    assert subprocess.check_output([python_in(DATA_STACK.build()), "-c", RUN_ALL], text=True) == ""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("environment", "options"),
    [(DATA_STACK, ["--deep"]), (CUDA_BUILD, ["--only", "torchvision.*"])],
    ids=["stack", "torchvision"],
)
def test_nearly_every_probe_gives_values_and_none_has_a_typo(captured, environment, options):
    results = read(captured(environment, *options))["results"]["cpu"]
    errors = {probe: result["error"] for probe, result in results.items() if "error" in result}
    typos = {"NameError", "SyntaxError", "AttributeError", "ImportError"}
    assert [probe for probe, error in errors.items() if error in typos] == []
    assert len(errors) < 0.05 * len(results)
    assert [probe for probe, result in results.items() if "'unread'" in str(result)] == []


def test_every_code_is_described():
    assert len(CODES) > 30 and CODES.keys() == USUAL.keys()
    assert "float64" in envaudit("explain", "Wrong-Result", status=0).stdout


def test_a_misspelling_gets_the_nearest_name():
    assert "did you mean shadowed" in envaudit("explain", "shadowd", status=2).stderr


def test_each_known_change_names_probes_that_exist():
    probes = list(catalogue())
    assert not [
        glob for change in known_changes() for glob in change.probes if not matching(probes, glob)
    ]
