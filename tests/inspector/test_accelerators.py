"""The CUDA and MPS paths: on real devices where there are any, and as far as they go without."""

import os
import shutil
import subprocess

import pytest

from tests.command import ROOT, STAND_INS, envaudit, findings, read, report, write
from tests.environments import BASE, CONDA_OPENBLAS, CUDA_BUILD, python_in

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


def test_the_golden_models_run_on_another_real_device_type():
    code = """
import torch, torch._lazy.ts_backend
from envaudit.inspector.probes import golden, tensors
torch._lazy.ts_backend.init()
for model in (golden.mlp, golden.text_cnn):
    lazy = golden.layers_and_gradients(model, tensors.Tensors(device="lazy"))
    exact = golden.layers_and_gradients(model, tensors.Tensors(exact=True))
    assert {value.device.type for value in lazy.values()} == {"lazy"}
    gaps = [(lazy[name].cpu() - exact[name]).norm() / exact[name].norm() for name in exact]
    print(float(max(gaps)))
"""
    gaps = subprocess.check_output([python_in(BASE.build()), "-c", code], cwd=ROOT).split()
    assert len(gaps) == 2 and all(0 < float(gap) < 1e-5 for gap in gaps)


def test_a_device_that_rounds_pixels_its_own_way_is_not_wrong(tmp_path):
    """Off the CPU, as on the lazy device, deterministic torch resizes through a decomposition."""
    variables = {"PYTHONPATH": STAND_INS / "lazy"}
    options = [
        "--python",
        BASE.build(),
        "--deep",
        "--only",
        "torch.resample.uint8*",
        "-o",
        "lazy.json",
    ]
    envaudit("snapshot", *options, env=variables, status=0)
    results = read("lazy.json")["results"]
    probe = "torch.resample.uint8.false.float32"
    assert results["mps"][probe]["values"] != results["cpu"][probe]["values"]
    report("doctor", "lazy.json", status=0)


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
    for name in ("first", "second"):
        envaudit("snapshot", "--python", python, "--deep", "-o", f"{name}.json", status=0)
    report("doctor", "first.json", status=0)
    report("diff", "first.json", "second.json", status=0)
    cpu_only = read("first.json")
    cpu_only["results"] = {"cpu": cpu_only["results"]["cpu"]}
    report("diff", write("cpu.json", cpu_only), "first.json", status=0)
