"""What real GPU servers are like, on stand-ins: many GPUs, old ones, and NVIDIA's containers."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.command import STAND_INS, envaudit, findings, read, report, write
from tests.environments import BASE, CUDA_BUILD, Environment, uv
from tests.made_up_wheels import made_up_wheel

GPU = {"PYTHONPATH": STAND_INS / "cuda", "STAND_IN_GPUS": "1"}
BITS = "--only=torch.precision"


def logged(*options, **variables):
    """Return a snapshot's results, and the action, device and process of each line logged."""
    variables = GPU | {"STAND_IN_LOG": Path("log").absolute()} | variables
    envaudit(
        "snapshot", "--python", BASE.build(), *options, "-o", "a.json", env=variables, status=0
    )
    return read("a.json")["results"], [
        line.split() for line in Path("log").read_text().splitlines()
    ]


def test_gpus_are_measured_side_by_side():
    only = ("--only=torch.copy", "--only=torch.loss", "--only=torch.edge")
    results, log = logged(*only, STAND_IN_GPUS="4", STAND_IN_MODEL="sociable")
    gpus = [f"cuda:{index}" for index in range(4)]
    assert list(results) == ["cpu", *gpus] and len({len(results[gpu]) for gpu in gpus}) == 1
    assert "torch.copy.to_cuda0.blocking.float32" in results["cuda:3"]
    opened = {}
    for _, device, process in (line for line in log if line[0] == "opened"):
        opened.setdefault(process, []).append(device)
    assert sorted(opened.values()) == sorted([*([gpu] for gpu in gpus), gpus])


@pytest.mark.slow
def test_a_failure_waits_for_its_own_gpu_and_the_cpu_opens_none():
    only = ("--deep", "--only=torch.model.mlp", "--only=torch.optim.optimizer.adam")
    _, log = logged(*only, STAND_IN_GPUS="2", STAND_IN_MODEL="T4")
    own_gpu = {process: device for action, device, process in log if action == "opened"}
    waits = [(device, own_gpu[process]) for action, device, process in log if action[0] == "s"]
    assert set(waits) == {("cuda:0", "cuda:0"), ("cuda:1", "cuda:1")}
    assert "hidden" in {line[0] for line in log}  # as Adam's step on the CPU asks


@pytest.mark.slow
def test_an_older_gpu_agrees_with_a_newer_one_and_passes_its_lock(captured):
    new, old = (captured(BASE, "--deep", **GPU, STAND_IN_MODEL=model) for model in ("A100", "T4"))
    report("doctor", old, status=0)
    text = envaudit("diff", new, old, status=0).stdout
    assert "warning" not in text and "on the hardware" in text
    envaudit("lock", new, status=0)
    (lacking,) = findings(report("check", old, status=0), severity="warning")
    assert "no kernels" in lacking["message"]
    busy = (
        Path(old).read_text().replace("CUBLAS_STATUS_NOT_SUPPORTED", "CUBLAS_STATUS_ALLOC_FAILED")
    )
    report("check", write("made-up.json", busy), status=3)


@pytest.mark.slow
def test_one_crashing_kernel_does_not_stand_in_the_way_of_a_lock(captured):
    healthy = captured(BASE, "--deep", **GPU, STAND_IN_MODEL="A100")
    faulty = captured(BASE, "--deep", **GPU, STAND_IN_MODEL="faulty")
    assert "avg_pool3d" in envaudit("lock", faulty, status=0).stdout
    assert findings(report("check", faulty, status=0), code="crash", severity="warning")
    report("check", healthy, status=0)
    envaudit("lock", healthy, "-o", "healthy.lock", status=0)
    assert findings(report("check", faulty, "--lock=healthy.lock", status=1), code="crash")
    broken = Path(faulty).read_text().replace('"kind":"golden"', '"kind":"golden","status":"hung"')
    gpu_only = read(faulty)
    gpu_only["results"]["cuda:0"] = read(write("all.json", broken))["results"]["cuda:0"]
    envaudit("lock", write("made-up.json", gpu_only), "-o", "cpu.lock", status=1)
    envaudit("lock", "made-up.json", "-o", "cpu.lock", "--drop=cuda", status=0)


def test_nvidias_container_is_healthy(captured):
    """It has the system's cuDNN, only that library's front end from pip, and TF32 switched on."""
    made_up = read(captured(BASE, BITS, **GPU, TORCH_ALLOW_TF32_CUBLAS_OVERRIDE="1"))
    made_up["packages"]["nvidia-cudnn-frontend"] = {"version": "1.6.0", "installer": "pip"}
    made_up["libraries"]["torch"]["native"].append("/usr/lib/x86_64-linux-gnu/libcudnn.so.9")
    (warning,) = findings(
        report("doctor", write("made-up.json", made_up), status=0), severity="warning"
    )
    assert "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE=1" in warning["message"]
    plain = captured(BASE, BITS, **GPU)
    assert findings(
        report("diff", plain, "made-up.json", status=1), code="precision", severity="error"
    )
    made_up["packages"]["nvidia-cudnn-cu12"] = {"version": "9.1.0", "installer": "pip"}
    assert findings(
        report("doctor", write("made-up.json", made_up), status=1), code="foreign-library"
    )


def test_real_runtime_wheels_of_two_cuda_families_are_sound():
    both = Environment("nvidia-cuda-runtime-cu11==11.8.89 nvidia-cuda-runtime-cu12==12.4.127")
    assert not findings(report("doctor", "--python", both.build(), status=0), severity="warning")


@pytest.mark.parametrize(("last", "status"), [("cu13", 0), ("cu12", 1)])
def test_a_library_that_two_wheels_list_must_be_torchs(last, status, tmp_path):
    """The wheels are made up, and the torch is only its version.py."""
    folder = Environment().create(tmp_path / "env")
    torch = {"torch/__init__.py": "", "torch/version.py": "__version__ = '2.13.0'\ncuda = '13.0'"}
    uv("pip", "install", "--python", folder, made_up_wheel("wheels", "torch", "2.13.0", torch))
    for family in sorted(("cu12", "cu13"), key=lambda each: each == last):
        files = {"nvidia/nccl/lib/libnccl.so.2": family * int(family[2:])}
        wheel = made_up_wheel("wheels", f"nvidia_nccl_{family}", 2, files)
        uv("pip", "install", "--python", folder, wheel)
    envaudit(
        "snapshot", "--python", folder, "--deep", "--only=python.sum", "-o", "a.json", status=0
    )
    codes = [each["code"] for each in report("doctor", "a.json", status=status)["findings"]]
    assert codes == ["mixed-cuda-wheels"] * status


@pytest.mark.skipif(not shutil.which("cc") or bool(shutil.which("nvidia-smi")), reason="stand-in")
def test_the_reason_that_cuda_did_not_start_is_kept(nvml, tmp_path):
    subprocess.run(["cc", "-shared", "-o", "libcuda.so.1", STAND_INS / "cuda.c"], check=True)
    variables = nvml()
    variables["LD_LIBRARY_PATH"] += f":{tmp_path}"
    options = ("--python", CUDA_BUILD.build(), BITS, "-o", "a.json")
    envaudit("snapshot", *options, env=variables, status=0)
    (finding,) = findings(report("doctor", "a.json", status=1), code="unusable-gpu")
    assert "driver on your system is too old" in finding["message"]


CUDA_AS_THE_RECORDER_SEES_IT = """
import torch
class Generator:
    offset = 0
    def get_state(self): return torch.tensor([7] * 8 + [self.offset] + [0] * 7, dtype=torch.uint8)
class Dropout(torch.nn.Module):
    def forward(self, x):
        torch.cuda.default_generators[1].offset += 4
        return x
torch.cuda.default_generators = Generator(), Generator()
torch.cuda.is_initialized = lambda: True
torch.cuda.is_current_stream_capturing = lambda: False
model, x = torch.nn.Sequential(torch.nn.Linear(2, 2), Dropout()), torch.ones(2)
model(x)

def forbidden(*arguments): raise SystemExit("a value was read during a capture")
torch.cuda.is_current_stream_capturing = lambda: True
torch.Tensor.item = torch.Tensor.tolist = torch.Tensor.numpy = forbidden
model(x)
"""


def test_a_recording_follows_every_gpus_generator_and_reads_nothing_in_a_graph():
    write("script.py", CUDA_AS_THE_RECORDER_SEES_IT)
    done = envaudit("record", "--python", BASE.build(), "-o", "a.json", "script.py", status=0)
    assert "inside a CUDA graph" in done.stderr
    events = read("a.json")["recording"]["events"]
    assert [each["call"] for each in events if each.get("random")] == ["Dropout", "Sequential"]
