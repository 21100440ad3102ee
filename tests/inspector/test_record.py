"""Recording the user's own script, and the stories that two recordings tell."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from tests.command import COMMAND, ROOT, envaudit, findings, read, report, write
from tests.environments import BASE, IMAGES, REAL_MODELS, Environment, python_in

TRAIN = """
import os, random, sys
import numpy as np, torch
from PIL import Image
from torch import nn

STORY = os.environ.get("STORY", "")

class Images(torch.utils.data.Dataset):
    def __len__(self): return 16
    def __getitem__(self, index):
        pixels = np.asarray(Image.open(os.path.abspath(f"image{index % 2}.png")), "float32")
        return torch.tensor(pixels).flatten() / 255, index % 3, os.path.abspath("image.png")

class Root(nn.Module):
    def forward(self, x): return (x * 0).sqrt() if STORY == "backward" else x

if __name__ == "__main__":
    if STORY != "unseeded": torch.manual_seed(0)
    ramp = np.arange(256, dtype="uint8").reshape(16, 16)
    for index in range(2):
        Image.fromarray(ramp >> index + (STORY == "data")).save(f"image{index}.png")
    model = nn.Sequential(nn.Linear(256, 64), nn.Dropout(), nn.GELU(), Root(), nn.Linear(64, 3))
    model.train(STORY != "mode")
    if STORY == "layer": model[2].forward = torch.relu
    if STORY == "gradient": model[0].weight.register_hook(lambda gradient: gradient * 0)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.1 if STORY == "rate" else 0.001)
    start = os.environ.get("START")
    workers = {"num_workers": 2, "multiprocessing_context": start} if start else {}
    if start == "spawn": workers["persistent_workers"] = True  # each would import torch again
    loader = torch.utils.data.DataLoader(Images(), 4, **workers)
    for step, (x, y, _) in enumerate(batch for _ in range(3) for batch in loader):
        if STORY == "draws" and step == 1: torch.rand(1)
        if STORY == "path": x = nn.Identity()(x)
        if STORY == "nan" and step == 9: model[4].weight.data[0] = float("inf")
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
    print(sys.argv, [weight.sum().item() for weight in model.parameters()], torch.rand(1).item())
"""


def calls_in(recording):
    return {site["call"] for site in recording["trace"]["sites"]}


@pytest.fixture
def recorded(shared_folder):
    def record(*options, **variables):
        path = shared_folder / f"recording-{'-'.join([*options, *variables.values()])}.json"
        if not path.exists():
            envaudit(
                "record",
                "--python",
                BASE.build(),
                *options,
                "-o",
                path,
                write("train.py", TRAIN),
                env=variables,
                status=0,
            )
        return path

    return record


@pytest.mark.slow
@pytest.mark.parametrize(
    ("story", "code", "where"),
    [
        ("data", "drift", "os._Environ.get at train.py:7"),
        ("unseeded", "unseeded", "the initial weights of 0"),
        ("layer", "drift", "layer 2 (GELU)"),
        ("mode", "mode", "layer 0 (Linear)"),
        ("draws", "generator", "layer 0 (Linear)"),
        ("gradient", "drift", "the gradient of 0"),
        ("rate", "drift", "the settings of Adam"),
    ],
)
def test_the_diff_leads_with_the_story(recorded, story, code, where):
    first = report("diff", recorded(), recorded(STORY=story), status=1)["findings"][0]
    assert (first["code"], first["call"]) == (code, where)


@pytest.mark.slow
def test_an_added_layer_that_changes_no_value_passes(recorded):
    result = report("diff", recorded(), recorded(STORY="path"), status=0)
    assert findings(result, code="path", severity="note", call="layer Identity (Identity)")


def test_one_script_recorded_twice_is_identical(recorded):
    result = report("diff", recorded(), recorded(UNREAD="again"), status=0)
    assert result["verdict"] == "identical" and result["counts"]["recorded"] > 40


@pytest.mark.slow
@pytest.mark.parametrize(
    "start",
    ["spawn", pytest.param("fork", marks=pytest.mark.skipif(os.name != "posix", reason="no fork"))],
)
def test_it_changes_nothing_and_sees_into_workers(recorded, start):
    variables = {"START": start}
    plain = subprocess.check_output(
        [python_in(BASE.build()), write("train.py", TRAIN), "--key", "s3cret"],
        env=os.environ | variables,
        text=True,
    )
    done = envaudit(
        "record",
        "--python",
        BASE.build(),
        "--steps",
        "99",
        "-o",
        "whole.json",
        "train.py",
        "--key",
        "s3cret",
        env=variables,
        status=0,
    )
    assert done.stdout == plain and "s3cret" not in Path("whole.json").read_text()
    first = report("diff", "whole.json", recorded(START=start, STORY="data"), status=1)["findings"][
        0
    ]
    assert "train.py:12" in first["reaches"] or "more lines" in str(first["reaches"])


@pytest.mark.parametrize(
    ("story", "layer", "words"),
    [
        ("nan", "4", "going forward from finite inputs, at step 9"),
        ("backward", "3", "going backward, at step 0"),
    ],
)
def test_doctor_names_the_first_non_finite_layer_and_step(recorded, story, layer, words):
    path = recorded("--watch", STORY=story)
    (finding,) = findings(report("doctor", path, status=1), code="non-finite")
    assert finding["subject"] == layer and words in finding["message"]
    assert max(event.get("step", 0) for event in read(path)["recording"]["events"]) < 3


def test_an_inference_module_is_stopped_and_its_data_cannot_be_read_back():
    write(
        "serve/__main__.py",
        "import torch, numpy\nmodel = torch.nn.Linear(3, 2).eval()\n"
        "while True: model(torch.tensor(numpy.loadtxt(['4242.5 17.25 -3']), dtype=torch.float32))",
    )
    envaudit(
        "record", "--python", BASE.build(), "--steps=3", "-o", "serve.json", "-m", "serve", status=0
    )
    recording = read("serve.json")["recording"]
    assert (recording["steps"], recording["ending"]) == (3, "stopped")
    assert {value[0] for event in recording["events"] for value in event["values"].values()} == {
        "sealed"
    }
    assert "4242.5" not in str(recording)


@pytest.mark.parametrize(
    ("code", "ending"),
    [("1 / 0", "raised ZeroDivisionError"), ("import os; os._exit(7)", "exited with status 7")],
)
def test_what_was_recorded_is_kept_when_the_script_fails(code, ending):
    write("fails.py", f"import numpy\nnumpy.loadtxt(['1 2'])\n{code}")
    done = envaudit("record", "--python", IMAGES.build(), "-o", "kept.json", "fails.py")
    recording = read("kept.json")["recording"]
    assert (
        done.returncode and recording["detail"] == ending and "numpy.loadtxt" in calls_in(recording)
    )
    assert "_envaudit" not in done.stderr


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_what_was_recorded_is_kept_when_it_is_interrupted(how):
    write(
        "slow.py",
        "import numpy, time\nnumpy.loadtxt([input()])\nprint('ready', flush=True)\ntime.sleep(99)",
    )
    with subprocess.Popen(
        [COMMAND, "record", "--python", IMAGES.build(), "-o", "kept.json", "slow.py"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(b"1 2\n")
        assert process.stdout.readline() == b"ready\n"
        process.send_signal(how)
    assert process.returncode == 128 + how and "numpy.loadtxt" in calls_in(
        read("kept.json")["recording"]
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "layer"),
    [("resnet", "layer2.1.conv1"), ("bert", "bert.encoder.layer.2.intermediate.dense")],
)
def test_real_models_pass_under_other_kernels_and_a_fault_is_placed(model, layer):
    harmless = {
        "ATEN_CPU_CAPABILITY": "default",
        "ONEDNN_MAX_CPU_ISA": "SSE41",
        "MKL_CBWR": "COMPATIBLE",
        "OMP_NUM_THREADS": "1",
    }
    for name, variables in (
        ("plain", {}),
        ("harmless", harmless),
        ("faulty", {"FAULTY_LAYER": layer}),
    ):
        envaudit(
            "record",
            "--python",
            REAL_MODELS.build(),
            "--steps=3",
            "-o",
            f"{name}.json",
            ROOT / "tests" / "real_models.py",
            model,
            env=variables,
            status=0,
        )
    assert report("diff", "plain.json", "harmless.json", status=0)["counts"]["recorded"] > 200
    assert report("diff", "harmless.json", "faulty.json", status=1)["findings"][0]["layer"] == layer


@pytest.mark.slow
def test_the_oldest_python_and_torch_record_too():
    old = Environment(conda="pytorch=1.12.1=cpu* numpy pillow", python="3.7").build()
    for name, story in (("a", ""), ("b", ""), ("c", "rate")):
        options = ["--python", old, "-o", f"{name}.json", write("train.py", TRAIN)]
        envaudit("record", *options, env={"STORY": story}, status=0)
    assert report("diff", "a.json", "b.json", status=0)["counts"]["recorded"] > 40
    first = report("diff", "a.json", "c.json", status=1)["findings"][0]
    assert first["call"] == "the settings of Adam"


@pytest.mark.slow
def test_a_renamed_module_is_matched_by_its_values():
    script = """
import os, torch
from collections import OrderedDict
torch.manual_seed(0)
layers = [(os.environ["NAME"], torch.nn.Linear(32, 32)), ("last", torch.nn.Tanh())]
torch.nn.Sequential(OrderedDict(layers))(torch.randn(8, 32))
"""
    for name in ("encoder", "backbone"):
        options = ("--python", BASE.build(), "-o", f"{name}.json", write("model.py", script))
        envaudit("record", *options, env={"NAME": name}, status=0)
    assert not findings(report("diff", "encoder.json", "backbone.json", status=0), code="path")
