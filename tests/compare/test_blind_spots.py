"""Real differences that are easy to pass over. Each fails, or exits 3 if it cannot be measured."""

import math
import subprocess
import sys
from pathlib import Path

import pytest

from tests.command import STAND_INS, envaudit, findings, read, report, write
from tests.environments import BASE, EVERY_KIND_OF_VALUE, IMAGES, TORCH, Environment, python_in

TRAINING = """
import os, threading, torch, numpy as np
from torch import nn
CHANGED = "CHANGED" in os.environ

def made():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 1)), torch.randn(4, 8)

def train(*ignored, model=None):
    model, x = model or made()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.1 if CHANGED else 0.001)
    for _ in range(5):
        optimizer.zero_grad()
        with torch.autocast("cpu", enabled="AUTOCAST" in os.environ):
            loss = model(x).float().square().mean()
        loss.backward()
        optimizer.step()

if __name__ == "__main__":
"""
SIDES = {"a.json": {}, "b.json": {"CHANGED": "1"}}


def recorded_twice(script, environment=BASE, **variables):
    write("script.py", script)
    for name, change in SIDES.items():
        options = ["--python", environment.build(), "-o", name]
        envaudit("record", *options, "script.py", env=variables | change, status=0)
    return list(SIDES)


def probed_twice(environment, source, *functions):
    write("checks.py", f"import os\nCHANGED = 'CHANGED' in os.environ\n{source}")
    options = ["--python", environment.build(), "--only", "python.sum"]
    options += [f"--probe=checks:{function}" for function in functions]
    for name, change in SIDES.items():
        envaudit("snapshot", *options, "-o", name, env=change, status=0)
    return list(SIDES)


@pytest.mark.slow
def test_a_learning_rate_drifts_under_autocast():
    result = report("diff", *recorded_twice(TRAINING + "    train()", AUTOCAST="1"), status=1)
    assert result["findings"][0]["call"] == "the settings of Adam"


@pytest.mark.slow
def test_a_learning_rate_drifts_under_tf32():
    pair = recorded_twice(TRAINING + "    train()", PYTHONPATH=STAND_INS / "cuda")
    result = report("diff", *pair, status=1)
    assert findings(result, code="precision")
    assert result["findings"][0]["call"] == "the settings of Adam"


def test_no_change_of_a_16_bit_number_slips_through():
    source = "import torch\n"
    for power in range(1, 251):
        source += f"def p{power}(): return torch.tensor(1.07 ** ({power} * CHANGED)).bfloat16()\n"
    pair = probed_twice(BASE, source, *(f"p{power}" for power in range(1, 251)))
    assert report("diff", *pair, status=1)["counts"]["drift"] == 250


@pytest.mark.slow
@pytest.mark.parametrize("value", ["99.0", "np.nan"])
@pytest.mark.parametrize(
    ("shape", "place", "reading"),
    [
        ((5, 30), (2, 29), "csv(x)"),
        ((5, 300), (2, 299), "csv(x)"),
        ((3000, 2), (2999, 1), "csv(x)"),
        (5_000_000, -1, "np.save('x', x); np.load('x.npy')"),
    ],
)
def test_the_far_end_of_what_is_read_counts(shape, place, reading, value):
    script = f"""
import io, os, numpy as np, pandas as pd
def csv(x): pd.read_csv(io.StringIO(pd.DataFrame(x).to_csv()))
x = np.random.default_rng(0).random({shape})
if "CHANGED" in os.environ: x[{place}] = {value}
{reading}
"""
    pair = recorded_twice(script, Environment("numpy==1.26.4 pandas==2.2.3"))
    first = report("diff", *pair, status=1)["findings"][0]
    assert first["code"] == "drift" and "a variable" in first["message"]
    assert ("script.py:3" if reading == "csv(x)" else "script.py:6") in first["reaches"]


KINDS = """
import dataclasses, jax.numpy as jnp, numpy as np, torch
features = np.random.default_rng(0).random((500, 4)) * (1 if CHANGED else 1 / 255)
middle = np.where(np.arange(5000) == 2500, 7.0 * CHANGED, 1.0)

class Plain:
    def __init__(self, weight): self.weight = weight

@dataclasses.dataclass
class Output:
    scores: object

def timestamps(): return np.c_[1.7e9 + np.arange(500), features]
def masked(): return torch.tensor(features).float().masked_fill(torch.arange(4) > 0, -1e9)
def masked_in_16_bits(): return masked().bfloat16()
def few_masked(): return masked()[:2]
def plain(): return Plain(CHANGED)
def dataclass(): return Output(middle)
def jax(): return jnp.asarray(middle)
def jax_rounded(): return jnp.arange(9.0) * (1 + 2e-7 * CHANGED)
"""


def test_a_probe_may_return_huge_elements_objects_and_jax_arrays():
    names = ["timestamps", "masked", "masked_in_16_bits", "few_masked", "plain", "dataclass", "jax"]
    pair = probed_twice(EVERY_KIND_OF_VALUE, KINDS, *names, "jax_rounded")
    result = report("diff", *pair, status=1)
    drifted = {finding["call"] for finding in findings(result, code="drift", severity="error")}
    assert drifted == {f"checks:{name}()" for name in names}
    assert findings(result, code="rounding", call="checks:jax_rounded()")


def test_a_value_that_cannot_be_read_passes_nothing():
    a, _ = probed_twice(IMAGES, "def unreadable(): return iter([1])", "unreadable")
    (doubt,) = findings(report("diff", a, a, status=3), code="not-measured")
    assert "list_iterator" in doubt["message"]
    report("diff", a, a, a, status=3)
    target = ("--python", IMAGES.build())
    done = envaudit("lock", *target, "--probe", "checks:unreadable", status=3)
    assert "list_iterator" in done.stdout
    report("check", *target, status=3)


AS_A_PROGRAM = "[sys.executable, '-c', 'import script; script.train()']"


@pytest.mark.slow
@pytest.mark.parametrize(
    "start",
    [
        "torch.multiprocessing.spawn(train)",
        "torch.multiprocessing.start_processes(train, start_method='fork')",
        "threading.Thread(target=train).start()",
        f"import subprocess, sys; subprocess.run({AS_A_PROGRAM}, check=True)",
    ],
    ids=["spawn", "fork", "thread", "program"],
)
def test_training_in_another_thread_or_process_is_seen(start):
    a, b = recorded_twice(f"{TRAINING}    {start}")
    report("diff", a, b, status=1)
    envaudit("record", "--python", BASE.build(), "-o", "again.json", "script.py", status=0)
    report("diff", a, "again.json", status=0)


def test_a_model_in_onnx_runtime_is_seen():
    script = """
import numpy, onnxruntime, onnxruntime.datasets, os
session = onnxruntime.InferenceSession(onnxruntime.datasets.get_example("sigmoid.onnx"))
x = numpy.full((3, 4, 5), "CHANGED" in os.environ, "float32")
session.run(None, {"x": x})
"""
    pair = recorded_twice(script, Environment("onnxruntime==1.20.1 numpy==1.26.4"))
    assert "script.py:5" in report("diff", *pair, status=1)["findings"][0]["reaches"]


def test_a_recording_that_saw_none_of_the_users_code_is_unverified():
    envaudit("record", "--python", IMAGES.build(), "-o", "a.json", "-m", "this", status=0)
    assert "nothing of the script" in envaudit("diff", "a.json", "a.json", status=3).stdout
    report("doctor", "a.json", status=3)


@pytest.mark.slow
@pytest.mark.parametrize("calls", [4, 300])
def test_a_warm_up_does_not_use_up_the_steps(calls):
    script = f"""{TRAINING}
    model, x = made()
    with torch.no_grad():
        for _ in range({calls}): model(x)
    train(model=(model, x))
"""
    first = report("diff", *recorded_twice(script), status=1)["findings"][0]
    assert first["call"] == "the settings of Adam"


@pytest.mark.slow
def test_a_failure_of_the_recorder_is_told_and_passes_nothing():
    script = TRAINING + "    model, x = made()\n    torch.vmap(model)(x)"
    result = report("diff", *recorded_twice(script), status=3)
    assert any("RuntimeError" in each["message"] for each in findings(result, code="not-measured"))


def test_a_limit_of_the_recorder_is_told():
    script = "import numpy\nfor number in range(3000): numpy.sqrt(number)"
    text = envaudit("diff", *recorded_twice(script, IMAGES), status=0).stdout
    assert "some passes of lines that run very often" in " ".join(text.split())


def test_a_reference_that_raises_is_told_and_passes_nothing(captured):
    options = ("--deep", "--only", "torch.loss.*")
    broken = captured(BASE, *options, PYTHONPATH=STAND_INS / "faults", FAULT="float64")
    for command in (("doctor", broken), ("diff", captured(BASE, *options), broken)):
        doubts = findings(report(*command, status=3), code="not-measured", severity="warning")
        assert "could not be checked against float64" in doubts[0]["message"]


def test_a_torch_that_cannot_be_imported_is_a_crash(captured, tmp_path):
    folder = Environment(TORCH).create(tmp_path / "env")
    (registrations,) = folder.glob("lib/**/torch/_meta_registrations.py")
    write(registrations, "raise ImportError('half an upgrade')")
    assert subprocess.run([python_in(folder), "-c", "import torch"], capture_output=True).returncode
    envaudit("snapshot", "--python", folder, "-o", "broken.json", status=0)
    result = report("diff", captured(Environment(TORCH)), "broken.json", status=1)
    assert findings(result, code="crash", subject="torch.import", severity="error")


@pytest.mark.parametrize(
    ("package", "versions"),
    [
        ("polars", ("1.33.0", "1.34.0")),
        ("xgboost-cpu", ("2.1.3", "2.1.4")),
        ("transformers", ("4.57.0", "4.57.1")),
        ("onnxruntime", ("1.20.0", "1.20.1")),
    ],
)
def test_a_changed_library_that_computes_and_was_not_run_is_unverified(captured, package, versions):
    old, new = (captured(Environment(f"{package}=={each} numpy==1.26.4")) for each in versions)
    for sides in ((old, new), (old, old, new)):
        (doubt,) = findings(report("diff", *sides, status=3), code="not-measured", subject=package)
        assert "envaudit record" in doubt["fix"]


def test_such_a_library_passes_once_it_is_run_or_shown_to_be_unused():
    write("checks.py", "import polars\ndef total(): return polars.DataFrame({'a': [1, 2]}).sum()")
    write("script.py", "import numpy\nnumpy.loadtxt(['1 2'])")
    for version in ("1.33.0", "1.34.0"):
        target = ("--python", Environment(f"polars=={version} numpy==1.26.4").build())
        envaudit("snapshot", *target, "--probe=checks:total", "-o", f"p{version}.json", status=0)
        envaudit("record", *target, "-o", f"r{version}.json", "script.py", status=0)
    report("diff", "p1.33.0.json", "p1.34.0.json", status=0)
    report("diff", "r1.33.0.json", "r1.34.0.json", status=0)


@pytest.mark.slow
def test_what_a_probed_library_merely_depends_on_passes(captured):
    """This scikit-image needs PyWavelets, which needs numpy."""
    pins = "numpy==1.24.4 scipy==1.10.1 scikit-image==0.20.0 pywavelets=="
    old, new = (captured(Environment(pins + version)) for version in ("1.4.1", "1.5.0"))
    assert findings(report("diff", old, new, status=0), code="version", subject="pywavelets")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's peak memory")
@pytest.mark.parametrize(
    ("making", "reading"),
    [
        (
            "Image.fromarray(np.indices((4000, 6000, 3), 'uint8').sum(0, 'uint8')).save('x.png')",
            "image = Image.open('x.png'); image.load(); image.transpose(0)",
        ),
        ("np.save('x', np.arange(2**28, dtype='float32'))", "np.load('x.npy', mmap_mode='r')"),
    ],
    ids=["24 megapixels", "1 GB map"],
)
def test_a_large_value_costs_little_memory(making, reading):
    imports = "import numpy as np\nfrom PIL import Image\n"
    python = python_in(IMAGES.build())
    subprocess.run([python, "-c", imports + making], check=True)
    peak = "print(next(line for line in open('/proc/self/status') if 'VmHWM' in line).split()[1])"
    write("script.py", f"{imports}{reading}\n{peak}")
    plain = int(subprocess.check_output([python, "script.py"]))
    done = envaudit("record", "--python", python, "-o", "run.json", "script.py", status=0)
    for file in Path().glob("x.*"):
        file.unlink()
    passes = read("run.json")["recording"]["trace"]["passes"]
    sizes = [math.prod(value[3]) for each in passes for value in each.get("values", {}).values()]
    assert max(sizes) > 70_000_000 and int(done.stdout) - plain < 50_000  # in kB
