"""The main job, on real environments: what is drift, and what is not."""

import pytest

from tests.command import envaudit, findings, report, suspects
from tests.environments import (
    BASE,
    CONDA_MKL,
    CONDA_OPENBLAS,
    DATA_STACK,
    IMAGES,
    NEW_IMAGEIO,
    OLD_IMAGEIO,
    PIP_TORCH,
    Environment,
)
from tests.marks import slow

ONE_BIT = "imageio.imread.1bit_grey_png"
HARMLESS = [
    {"ATEN_CPU_CAPABILITY": "default"},
    {"ATEN_CPU_CAPABILITY": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2"},
    {"ONEDNN_MAX_CPU_ISA": "SSE41"},
    {"MKL_CBWR": "COMPATIBLE"},
    {"OMP_NUM_THREADS": "1"},
    {
        "OPENBLAS_CORETYPE": "Nehalem",
        "NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4 AVX512_ICL AVX512_SPR",
    },
]


def test_the_one_bit_png_is_on_the_first_screen_and_blamed_on_imageio(captured):
    pair = captured(OLD_IMAGEIO), captured(NEW_IMAGEIO)
    lines = envaudit("diff", *pair, status=1, env={"COLUMNS": "80"}).stdout.splitlines()
    assert len(lines) <= 24
    assert lines[2].startswith("error: imageio 2.19.5 → 2.31.1")
    assert "1-bit grey PNG" in lines[3] and "uint8 0..255 → bool" in lines[3]
    errors = findings(report("diff", *pair), severity="error")
    assert (errors[0]["subject"], suspects(errors[0])) == (ONE_BIT, ["imageio"])
    assert "2.28.0" in errors[0]["known"]
    assert {suspects(error)[0] for error in errors} == {"imageio"}


def test_major_upgrades_read_as_a_few_causes_with_the_worst_first(captured):
    old, new = (
        Environment("imageio==2.19.5 numpy==1.24.4 pillow==9.4.0"),
        Environment("imageio==2.31.1 numpy==2.0.0 pillow==10.3.0"),
    )
    errors = findings(report("diff", captured(old), captured(new)), severity="error")
    causes = list(dict.fromkeys(suspects(error)[0] for error in errors))
    assert (errors[0]["subject"], causes[0], sorted(causes)) == (
        ONE_BIT,
        "imageio",
        ["imageio", "numpy", "pillow"],
    )
    impacts = [error["impact"] for error in errors if suspects(error)[0] == "numpy"]
    assert impacts.index("values") < impacts.index("dtype") < impacts.index("text")
    assert (
        len(
            envaudit(
                "diff", captured(old), captured(new), env={"COLUMNS": "120"}
            ).stdout.splitlines()
        )
        < 36
    )


@pytest.mark.slow
def test_a_change_that_imageio_only_passes_on_is_blamed_on_pillow(captured):
    old, new = (
        Environment(f"numpy==1.19.5 {pins}", python="3.8")
        for pins in ("imageio==2.19.3 pillow==8.4.0", "imageio==2.19.5 pillow==9.0.0")
    )
    (drift,) = findings(
        report("diff", captured(old), captured(new)), subject="imageio.imread.420_jpeg"
    )
    assert suspects(drift)[0] == "pillow"


@pytest.mark.parametrize("depth", [(), slow(("--deep",))])
def test_two_snapshots_of_one_environment_are_identical(captured, depth):
    result = report("diff", captured(BASE, *depth), captured(BASE, *depth, AGAIN="1"), status=0)
    assert result["verdict"] == "identical"
    assert result["counts"]["identical"] > 1000


ALL_AT_ONCE = {name: value for each in HARMLESS for name, value in each.items()}
ALL_AT_ONCE["ATEN_CPU_CAPABILITY"] = "default"  # of its two values, the further from any machine


@pytest.mark.parametrize("variables", [ALL_AT_ONCE, *map(slow, HARMLESS)], ids=" ".join)
def test_harmless_settings_raise_no_alarm(captured, variables):
    result = report(
        "diff", captured(BASE, "--deep"), captured(BASE, "--deep", **variables), status=0
    )
    assert result["verdict"] == "compatible"
    assert set(variables) <= {finding["subject"] for finding in findings(result, code="setting")}


@pytest.mark.slow
def test_the_whole_data_stack_raises_no_alarm_under_other_kernels(captured):
    variables = ALL_AT_ONCE | {"OPENCV_CPU_DISABLE": "AVX2,AVX512-SKX", "JSIMD_FORCENONE": "1"}
    result = report(
        "diff",
        captured(DATA_STACK, "--deep"),
        captured(DATA_STACK, "--deep", **variables),
        status=0,
    )
    assert result["counts"]["rounding"] > 50


@pytest.mark.slow
@pytest.mark.parametrize("conda", [CONDA_MKL, CONDA_OPENBLAS], ids=["mkl", "openblas"])
def test_conda_against_pip_is_a_build_warning_and_no_error(captured, conda):
    pair = captured(PIP_TORCH, "--deep"), captured(conda, "--deep")
    (build,) = findings(report("diff", *pair, status=0), code="build", subject="torch")
    assert build["severity"] == "warning" and "conda" in build["message"]
    envaudit("diff", *pair, "--fail-on", "warning", status=1)


def test_torch_on_one_side_only_is_unverified(captured):
    result = report("diff", captured(IMAGES), captured(NEW_IMAGEIO), status=3)
    assert [finding["subject"] for finding in findings(result, code="not-measured")] == ["torch"]


def test_a_library_on_one_side_only_is_a_warning_on_the_first_screen(captured):
    text = envaudit("diff", captured(PIP_TORCH), captured(BASE), status=0).stdout
    assert text.startswith("compatible") and "imageio" in text and "not installed" in text


def test_without_measurements_a_known_change_warns_and_nothing_passes(captured):
    result = report(
        "diff",
        captured(OLD_IMAGEIO, "--facts-only"),
        captured(NEW_IMAGEIO, "--facts-only"),
        status=3,
    )
    assert result["verdict"] == "unverified"
    assert any(
        "1-bit" in finding["message"]
        for finding in findings(result, code="known-change", subject="imageio")
    )


def test_a_default_snapshot_compares_with_a_deep_one(captured):
    result = report("diff", captured(BASE), captured(BASE, "--deep"), status=0)
    assert result["verdict"] == "compatible" and set(result["counts"]) <= {
        "identical",
        "unsupported",
    }
