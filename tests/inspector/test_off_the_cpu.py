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
import torch
torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.ReLU(), torch.nn.Linear(16, 1))
model, x = model.to("mps"), torch.randn(64, 8).to("mps")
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


def test_every_device_probe_runs_and_the_device_is_healthy(deep, captured):
    results = read(deep)["results"]
    raised = [
        {id for id, each in own.items() if each.get("status") == "raised"}
        for own in (results["cpu"], results["mps"])
    ]
    assert raised[1] - raised[0] == BEYOND_IT and len(results["mps"]) > 1800
    report("doctor", deep, status=0)
    report("diff", captured(BASE, "--deep"), deep, status=0)


def test_a_device_that_rounds_pixels_its_own_way_is_not_wrong(deep):
    """Off the CPU, deterministic torch resizes through a decomposition."""
    results, probe = read(deep)["results"], "torch.resample.uint8.false.float32"
    assert results["mps"][probe]["values"] != results["cpu"][probe]["values"]


def test_the_usual_kernels_are_probed_with_deterministic_mode_off(deep):
    assert "values" in read(deep)["results"]["mps"]["torch.usual.bilinear.float32"]
    for probe, is_usual in (("usual.bilinear", True), ("resample.linear", False)):
        script = envaudit("explain", f"torch.{probe}.float32", "--device", "mps", status=0).stdout
        assert ("deterministic=False)" in script) == is_usual


def test_it_passes_its_own_lock(deep):
    envaudit("lock", deep, status=0)
    result = report("check", "--python", BASE.build(), env=LAZY, status=0)
    assert result["counts"]["identical"] > 3500


def test_a_recording_agrees_with_itself_and_with_the_cpus():
    for name, device in (("a", "mps"), ("b", "mps"), ("cpu", "cpu")):
        write("train.py", "import os\n" + TRAINING.replace('"mps"', 'os.environ["DEVICE"]'))
        options = ("--python", BASE.build(), "-o", f"{name}.json", "train.py")
        envaudit("record", *options, env=LAZY | {"DEVICE": device}, status=0)
    assert "lazy" in {event.get("device") for event in read("a.json")["recording"]["events"]}
    assert report("diff", "a.json", "b.json", status=0)["counts"]["recorded"] > 30
    assert not findings(report("diff", "cpu.json", "a.json", status=0), code="not-measured")
