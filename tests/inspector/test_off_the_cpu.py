"""Every device probe, the gate and a recording, on a real device that is not the CPU.

torch's lazy device takes the place of a GPU. Like one, it refuses a tensor that was left behind.
"""

import pytest

from tests.command import STAND_INS, envaudit, findings, read, report, write
from tests.environments import BASE

LAZY = {"PYTHONPATH": STAND_INS / "lazy"}
# These need a storage or a generator of the device's own, which the lazy one does not have.
BEYOND_IT = {"torch.default.load.float32", "torch.random.generator.float32"}
TRAINING = """
import os, torch
device = os.environ["DEVICE"]
torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.ReLU(), torch.nn.Linear(16, 1))
model, x = model.to(device), torch.randn(64, 8).to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for _ in range(4):
    optimizer.zero_grad()
    loss = model(x).square().mean()
    loss.backward()
    optimizer.step()
print(loss.item())
"""


@pytest.fixture
def deep(captured):
    return captured(BASE, "--deep", **LAZY)


def test_every_device_probe_runs_and_the_device_is_healthy(deep):
    results = read(deep)["results"]
    raised = [
        {id for id, each in own.items() if each.get("status") == "raised"}
        for own in (results["cpu"], results["mps"])
    ]
    assert raised[1] - raised[0] == BEYOND_IT and len(results["mps"]) > 1800
    report("doctor", deep, status=0)
    laptop = write("made-up.json", read(deep) | {"results": {"cpu": results["cpu"]}})
    assert findings(report("diff", laptop, deep, status=0), code="rounding", device="mps")


def test_a_device_that_rounds_pixels_its_own_way_is_not_wrong(deep):
    """Off the CPU, deterministic torch resizes through a decomposition."""
    results, probe = read(deep)["results"], "torch.resample.uint8.false.float32"
    assert results["mps"][probe]["values"] != results["cpu"][probe]["values"]


def test_the_usual_kernels_are_probed_with_deterministic_mode_off(deep):
    assert "values" in read(deep)["results"]["mps"]["torch.usual.bilinear.float32"]
    for probe, is_usual in (("usual.bilinear", True), ("resample.linear", False)):
        script = envaudit("explain", f"torch.{probe}.float32", "--device", "mps", status=0).stdout
        assert ("deterministic=False)" in script) == is_usual


@pytest.mark.slow
def test_it_passes_its_own_lock(deep):
    envaudit("lock", deep, status=0)
    result = report("check", "--python", BASE.build(), env=LAZY, status=0)
    assert result["counts"]["identical"] > 3500


@pytest.mark.slow
def test_a_recording_agrees_with_the_cpus():
    write("train.py", TRAINING)
    for device, variables in (("mps", LAZY), ("cpu", {})):
        options = ("--python", BASE.build(), "-o", f"{device}.json", "train.py")
        envaudit("record", *options, env=variables | {"DEVICE": device}, status=0)
    assert "lazy" in {event.get("device") for event in read("mps.json")["recording"]["events"]}
    result = report("diff", "cpu.json", "mps.json", status=0)
    assert result["counts"]["recorded"] > 30
    assert not findings(result, code="not-measured", subject="train.py")


def test_a_medians_gradient_at_ties_is_left_to_the_device(deep):
    results = read(deep)["results"]["mps"]
    assert results["torch.reduce.median.ties.float32"]["kind"] == "unspecified"
    assert "kind" not in results["torch.reduce.median.x.float32"]
