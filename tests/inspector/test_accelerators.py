"""The CUDA and MPS paths: on real devices where there are any, and as far as they go without."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.command import ROOT, STAND_INS, envaudit, findings, read, report, write
from tests.environments import BASE, CONDA_OPENBLAS, CUDA_BUILD

SOME = [
    word
    for glob in ("model", "steps", "training", "precision", "copy", "loss")
    for word in ("--only", f"torch.{glob}.*")
]
GPUS = {"PYTHONPATH": STAND_INS / "cuda"}
BITS = ("--only", "torch.precision.*")


def test_a_healthy_gpu_server_passes_against_a_laptop(captured):
    server = captured(BASE, *SOME, **GPUS)
    results = read(server)["results"]
    assert list(results) == ["cpu", "cuda:0", "cuda:1"]
    assert "torch.copy.to_cuda1.blocking.float32" in results["cuda:0"]
    for laptop in (captured(BASE, *SOME), captured(BASE, *SOME, **GPUS, STAND_IN_DEVICE="mps")):
        result = report("diff", laptop, server, status=0)
        assert {"cuda:0", "cuda:1"} <= {
            finding["subject"] for finding in findings(result, code="not-measured")
        }
        assert {finding["severity"] for finding in findings(result, code="precision")} == {"note"}
    report("doctor", server, status=0)


def test_across_device_types_only_golden_models_are_compared(captured):
    made_up = read(captured(BASE, *SOME, **GPUS))
    for gpu in (made_up["results"]["cuda:0"], made_up["results"]["cuda:1"]):
        gpu["torch.loss.mse_loss.float32"]["values"] = gpu["torch.loss.l1_loss.float32"]["values"]
    report("diff", captured(BASE, *SOME), write("made-up.json", made_up), status=0)
    layers = gpu["torch.model.mlp.float32"]["values"]
    layers["linear2"] = layers["tanh"]
    (drift,) = findings(
        report("diff", captured(BASE, *SOME), write("made-up.json", made_up), status=1),
        code="drift",
    )
    assert (drift["device"], drift["layer"]) == ("cuda:1", "linear2")


def test_a_cuda_build_gives_its_versions_and_nvml_the_driver_and_gpu(captured, nvml):
    fingerprint = read(captured(CUDA_BUILD, *BITS, **nvml()))
    assert fingerprint["torch_built"]["cuda"] == "13.0"
    assert (
        fingerprint["torch_loaded"]["cudnn_built"]
        == fingerprint["torch_loaded"]["cudnn_loaded"]
        == "9.24.0"
    )
    assert (
        fingerprint["torch_loaded"]["nccl"].startswith("2.")
        and "sm_90" in fingerprint["torch_loaded"]["architectures"]
    )
    assert any("libcudnn" in library for library in fingerprint["libraries"]["torch"]["native"])
    gpu = {"name": "Stand-in GPU", "capability": "9.0", "memory_mib": 81920}
    assert fingerprint["nvidia"] == {"driver": "580.65.06", "cuda": "13.0", "gpus": [gpu]}
    assert read(captured(CUDA_BUILD, "--facts-only", **nvml()))["nvidia"] == fingerprint["nvidia"]


def test_a_listed_gpu_that_torch_cannot_use_is_an_error_unless_masked(captured, nvml):
    plain = captured(CUDA_BUILD, *BITS)
    assert findings(
        report("diff", plain, captured(CUDA_BUILD, *BITS, **nvml()), status=1), code="unusable-gpu"
    )
    report("diff", plain, captured(CUDA_BUILD, *BITS, **nvml(), CUDA_VISIBLE_DEVICES=""), status=0)


@pytest.mark.parametrize(
    ("answers", "code", "evidence"),
    [
        ({"driver": "570.26", "cuda": "12080"}, "old-driver", "570.26"),
        ({"capability": "6.1"}, "architecture", "6.1"),
        ({"status": "18"}, "unusable-gpu", "does not answer"),
    ],
)
def test_doctor_says_why_a_gpu_is_unusable(captured, nvml, answers, code, evidence):
    (finding,) = findings(
        report("doctor", captured(CUDA_BUILD, *BITS, **nvml(**answers)), status=1), code=code
    )
    assert finding["severity"] == "error" and evidence in finding["message"] and finding["fix"]


def test_a_gpu_is_served_by_kernels_of_an_older_minor_architecture(captured, nvml):
    assert not findings(
        report("doctor", captured(CUDA_BUILD, *BITS, **nvml(capability="8.9"))), code="architecture"
    )


def test_doctor_warns_of_a_cpu_build_on_a_gpu_machine(captured, nvml):
    assert findings(
        report("doctor", captured(CONDA_OPENBLAS, *BITS, **nvml()), status=0),
        code="cpu-build",
        severity="warning",
    )


@pytest.mark.parametrize(
    "kind",
    [pytest.param("cuda", marks=pytest.mark.cuda), pytest.param("mps", marks=pytest.mark.mps)],
)
def test_a_real_device_is_healthy_repeatable_and_agrees_with_the_cpu(kind):
    """Audits $ENVAUDIT_TEST_PYTHON if that is set, so that it can run with no network."""
    python = (
        os.environ.get("ENVAUDIT_TEST_PYTHON")
        or (CUDA_BUILD if kind == "cuda" and shutil.which("nvidia-smi") else BASE).build()
    )
    envaudit("snapshot", "--python", python, *BITS, "-o", "devices.json", status=0)
    if not any(device.startswith(kind) for device in read("devices.json")["results"]):
        pytest.skip(f"no {kind} device")
    only = [f"--only={glob}" for glob in os.environ.get("ENVAUDIT_TEST_ONLY", "").split()]
    for name in ("first", "second"):
        envaudit("snapshot", "--python", python, "--deep", *only, "-o", f"{name}.json", status=0)
    report("doctor", "first.json", status=0)
    report("diff", "first.json", "second.json", status=0)
    cpu_only = read("first.json")
    cpu_only["results"] = {"cpu": cpu_only["results"]["cpu"]}
    report("diff", write("cpu.json", cpu_only), "first.json", status=0)


@pytest.mark.slow
def test_one_command_measures_a_devices_noise(tmp_path):
    only = ("--only=torch.model.mlp", "--only=torch.usual", "--only=torch.precision")
    command = [sys.executable, "-m", "fingerprints.device", "--python", BASE.build(), *only]
    variables = os.environ | {"PYTHONPATH": str(STAND_INS / "cuda"), "STAND_IN_DEVICE": "mps"}
    done = subprocess.run(
        [*command, "--folder", tmp_path], cwd=ROOT, env=variables, capture_output=True, text=True
    )
    assert done.returncode == 0 and "1 passed" in done.stdout, done.stdout + done.stderr
    table = (tmp_path / "apple-gpu.md").read_text()
    assert "0 of " in table and "| torch.usual.bilinear.bfloat16 | float64 |" in table
    assert "mps" in read("apple-gpu.json")["results"]
