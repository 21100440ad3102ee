"""Faults below torch's Python API, with no version changed."""

import pytest

from tests.command import STAND_INS, findings, read, report, suspects, write
from tests.environments import BASE

HOOK = {"PYTHONPATH": STAND_INS / "faults"}
MODELS = (
    "--only",
    "torch.model.*",
    "--only",
    "torch.precision.*",
    "--only",
    "torch.training.*",
    "--only",
    "torch.in_place.*",
)


@pytest.mark.slow
def test_the_hook_without_a_fault_passes(captured):
    assert (
        report("diff", captured(BASE), captured(BASE, **HOOK), status=0)["verdict"] == "compatible"
    )


@pytest.mark.parametrize(
    ("fault", "code", "probe", "layer"),
    [
        ("tf32", "drift", "torch.model.mlp.float32", "linear1"),
        ("tf32", "precision", "torch.precision.matmul.float32", ""),
        ("element", "drift", "torch.model.transformer.float32", "gelu"),
        ("element", "wrong-result", "torch.model.transformer.float32", "gelu"),
        ("zero-gradient", "drift", "torch.model.text_cnn.float32", "gradient of conv1d"),
        ("unrepeatable", "unrepeatable", "torch.model.siamese.float32", "batch_norm"),
        ("strided", "wrong-result", "torch.in_place.addcdiv.float32", ""),
        ("segfault", "crash", "torch.model.residual.float32", ""),
    ],
)
def test_a_fault_fails_and_names_its_layer(captured, fault, code, probe, layer):
    result = report(
        "diff", captured(BASE, *MODELS), captured(BASE, *MODELS, **HOOK, FAULT=fault), status=1
    )
    (finding,) = findings(result, code=code, subject=probe)
    assert (finding["severity"], finding["layer"], suspects(finding)[0]) == (
        "error",
        layer,
        "sitecustomize",
    )


def test_the_reference_tells_which_side_is_wrong(captured):
    faulty = captured(BASE, *MODELS, **HOOK, FAULT="element")
    for pair in ((faulty, captured(BASE, *MODELS)), (captured(BASE, *MODELS), faulty)):
        (drift,) = findings(report("diff", *pair), code="drift")
        assert drift["message"].endswith(f"{faulty.stem} is wrong")


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        ("element", "wrong-result"),
        ("unrepeatable", "unrepeatable"),
        ("segfault", "crash"),
        ("tf32", "precision"),
    ],
)
def test_doctor_finds_a_fault_with_no_second_machine(captured, fault, code):
    assert findings(
        report("doctor", captured(BASE, *MODELS, **HOOK, FAULT=fault), status=1),
        code=code,
        severity="error",
    )


def test_the_rest_still_run_after_a_crash(captured):
    healthy, crashed = (
        read(captured(BASE, *MODELS, **variables))["results"]["cpu"]
        for variables in ({}, {**HOOK, "FAULT": "segfault"})
    )
    assert crashed.keys() == healthy.keys()
    assert {probe for probe in crashed if crashed[probe].get("status")} == {
        f"torch.model.residual.{dtype}" for dtype in ("float32", "bfloat16", "float16")
    }


def test_the_rest_still_run_after_a_hang(captured):
    results = read(
        captured(BASE, "--only", "torch.model.residual", "--timeout", "6", **HOOK, FAULT="hang")
    )["results"]["cpu"]
    assert results["torch.model.residual.bfloat16"]["status"] == "hung"
    assert results["torch.model.residual.float16"]["values"]


def test_a_crash_on_both_sides_is_unverified(captured):
    crashed = captured(BASE, *MODELS, **HOOK, FAULT="segfault")
    assert report("diff", crashed, crashed, status=3)["verdict"] == "unverified"


def test_autocast_on_one_side_is_reduced_precision_and_spares_the_golden_models(captured, tmp_path):
    write(
        tmp_path / "hook" / "sitecustomize.py",
        "import torch\nautocast = torch.autocast('cpu')\nautocast.__enter__()",
    )
    result = report(
        "diff",
        captured(BASE, *MODELS),
        captured(BASE, *MODELS, PYTHONPATH=tmp_path / "hook"),
        status=1,
    )
    errors = findings(result, severity="error")
    assert {error["code"] for error in errors} == {"precision"} and all(
        "7 of 23" in error["message"] for error in errors
    )
