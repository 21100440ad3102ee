"""Lock and check, on real environments."""

import datetime
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import envaudit as api
from tests.command import ROOT, STAND_INS, envaudit, findings, read, report, write
from tests.environments import (
    BASE,
    CONDA_MKL,
    IMAGES,
    PIP_TORCH,
    Environment,
    python_in,
    site_packages,
    uv,
)

LOCKED = Environment("numpy==1.26.4 pillow==9.5.0 imageio==2.27.0 six==1.16.0")
NEWER = Environment("numpy==1.26.4 pillow==9.5.0 imageio==2.31.1 six==1.16.0")


@pytest.fixture
def locked(captured):
    return lambda environment=LOCKED, **variables: shutil.copy(
        captured(environment, command="lock", **variables), "envaudit.lock"
    )


@pytest.fixture
def twin(locked, tmp_path):
    locked()
    return LOCKED.create(tmp_path / "twin")


def errors(*arguments, **options):
    return {
        (finding["code"], finding["subject"])
        for finding in findings(report("check", *arguments, status=1, **options), severity="error")
    }


@pytest.mark.slow
def test_a_lock_is_the_same_from_pip_and_uv_in_any_folder_and_names_no_machine(locked, tmp_path):
    text = Path(locked()).read_text()
    subprocess.run([python_in(LOCKED.build()), "-m", "venv", "by-pip"], check=True)
    pip = [python_in(tmp_path / "by-pip"), "-m", "pip", "--quiet"]
    subprocess.run([*pip, "install", *LOCKED.pip.split()], check=True)
    subprocess.run([*pip, "uninstall", "--yes", "setuptools", "pip"], check=True)
    envaudit("lock", "--python", "by-pip", "-o", "other.lock", status=0)
    assert Path("other.lock").read_text() == text
    assert not re.search(r"<env>|site-packages|kernel|\"cpu\":\"|instruction", text)


@pytest.mark.slow
def test_locking_again_under_other_kernels_changes_nothing(locked):
    before = Path(locked(PIP_TORCH)).read_bytes()
    variables = {
        "ATEN_CPU_CAPABILITY": "default",
        "MKL_CBWR": "COMPATIBLE",
        "NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4 AVX512_ICL AVX512_SPR",
    }
    assert (
        "unchanged"
        in envaudit("lock", "--python", PIP_TORCH.build(), env=variables, status=0).stderr
    )
    assert Path("envaudit.lock").read_bytes() == before
    assert report("check", "--python", PIP_TORCH.build(), env=variables, status=0)["counts"][
        "rounding"
    ]


def test_locking_again_shows_what_changed(locked):
    before = Path(locked()).read_text().splitlines()
    assert "uint8 0..255 → bool" in envaudit("lock", "--python", NEWER.build(), status=0).stdout
    assert all(
        line.startswith('"imageio')
        for line in set(Path("envaudit.lock").read_text().splitlines()) - set(before)
    )


def test_lock_overwrites_neither_another_file_nor_a_good_lock_with_a_broken_one(locked, tmp_path):
    write("notes.txt", "mine")
    envaudit("lock", "--python", LOCKED.build(), "-o", "notes.txt", status=2)
    before = Path(locked()).read_text()
    write("broken/imageio.py", "raise OSError")
    envaudit("lock", "--python", LOCKED.build(), env={"PYTHONPATH": tmp_path / "broken"}, status=1)
    assert (Path("notes.txt").read_text(), Path("envaudit.lock").read_text()) == ("mine", before)


def test_a_twin_passes_and_extras_only_warn(twin):
    assert report("check", "--python", twin, "--fail-on", "warning", status=0)["verdict"] == "pass"
    uv("pip", "install", "--python", twin, "pip", "idna")
    assert {
        finding["subject"]
        for finding in findings(report("check", "--python", twin, status=0), severity="warning")
    } == {"pip", "idna"}


def test_another_patch_level_and_builder_of_python_only_warns(locked):
    locked()
    other = Environment(LOCKED.pip, conda="python", python="3.11.9")
    warnings = findings(report("check", "--python", other.build(), status=0), severity="warning")
    assert "python" in {finding["subject"] for finding in warnings}


def test_newer_imageio_fails(locked):
    locked()
    assert {("version", "imageio"), ("drift", "imageio.imread.1bit_grey_png")} <= errors(
        "--python", NEWER.build()
    )


def test_an_edited_file_fails_even_when_its_record_is_edited_too(twin):
    site = site_packages(twin)
    write(site / "six.py", (site / "six.py").read_text() + "# patched\n")
    assert errors("--python", twin) == {("modified", "six")}
    record = site / "six-1.16.0.dist-info" / "RECORD"
    write(record, re.sub(r"six\.py,.*\n", "", record.read_text()))
    assert errors("--python", twin) == {("modified", "six")}


def test_shadowing_fails_even_with_the_same_version(twin, tmp_path):
    uv("pip", "install", "--python", twin, "--no-deps", "--target", "extra", "imageio==2.27.0")
    assert errors("--python", twin, env={"PYTHONPATH": tmp_path / "extra"}) == {
        ("shadowed", "imageio")
    }


def test_a_removed_package_fails(twin):
    uv("pip", "uninstall", "--python", twin, "six")
    assert errors("--python", twin) == {("version", "six")}


def test_conda_torch_for_pip_torch_fails(locked, captured):
    locked(PIP_TORCH)
    assert ("build", "torch") in errors(captured(CONDA_MKL, "--deep"))


@pytest.mark.parametrize("options", [["--facts-only"], [], ["--deep", "--only", "numpy.*"]])
def test_what_was_not_measured_never_passes(locked, captured, options):
    locked()
    assert report("check", captured(LOCKED, *options), status=3)["verdict"] == "unverified"


def test_another_platform_gets_one_line_until_it_is_locked_too(locked, captured):
    made_up = read(locked())
    (part,) = made_up["platforms"].values()
    made_up["platforms"] = {"Plan9 mips": part | {"system": {"os": "Plan9", "machine": "mips"}}}
    write("envaudit.lock", made_up)
    (line,) = envaudit("check", captured(LOCKED, "--deep"), status=3).stdout.splitlines()
    assert "Plan9" in line and "envaudit lock" in line
    told = envaudit("lock", "--python", NEWER.build(), status=0).stderr
    assert "the part for Plan9 mips is out of date: imageio 2.27.0 → 2.31.1" in told
    assert read("envaudit.lock")["platforms"]["Plan9 mips"] == made_up["platforms"]["Plan9 mips"]
    report("check", captured(NEWER, "--deep"), status=0)
    report("check", captured(LOCKED, "--deep"), status=1)


@pytest.mark.slow
def test_a_lost_gpu_fails_unless_the_check_is_for_the_cpu(locked, captured):
    made_up = read(locked(BASE))
    (part,) = made_up["platforms"].values()
    server = read(captured(BASE, "--only", "torch.model.mlp", PYTHONPATH=STAND_INS / "cuda"))
    part["results"]["cuda:0"] = server["results"]["cuda:0"]
    write("envaudit.lock", made_up)
    assert errors(captured(BASE, "--deep")) == {("lost-device", "cuda")}
    assert (
        "left out"
        in envaudit("check", captured(BASE, "--deep"), "--device", "cpu", status=0).stdout
    )


def test_the_users_probes_are_measured_again_and_a_waiver_covers_one_difference():
    write(
        "checks.py",
        "import os\ndef scaled(): return [float(os.environ['SCALE']) * n for n in range(200)]",
    )
    target = ("--python", IMAGES.build())
    envaudit("lock", *target, "--probe", "checks:scaled", env={"SCALE": "1"}, status=0)
    proposal = envaudit(
        "check", *target, "--propose-waivers", env={"SCALE": "1.01"}, status=1
    ).stdout
    write("envaudit.yaml", proposal)
    assert "reason" in envaudit("check", *target, status=2).stderr
    write("envaudit.yaml", proposal.replace("reason:", "reason: new scale"))
    assert (
        "waived (new scale)"
        in envaudit("check", *target, env={"SCALE": "1.0100001"}, status=0).stdout
    )
    assert errors(*target, env={"SCALE": "1.02"}) == {("drift", "user.checks:scaled")}
    write("envaudit.yaml", "tolerances:\n  user.*: 5e-2\n")
    report("check", *target, env={"SCALE": "1.02"}, status=0)


def test_a_lock_and_a_policy_are_read_as_powershell_saves_them(locked):
    Path("envaudit.lock").write_bytes(
        Path(locked()).read_text().replace("\n", "\r\n").encode("utf-16")
    )
    Path("envaudit.yaml").write_bytes("versions:\r\n  six: '>=2'\r\n".encode("utf-16"))
    assert errors("--python", LOCKED.build()) == {("version", "six")}


def test_a_waiver_expires(locked, captured):
    locked()
    newer = captured(NEWER, "--deep")
    proposal = envaudit("check", newer, "--propose-waivers").stdout
    for days, status in ((0, 0), (-1, 1)):
        write(
            "envaudit.yaml",
            proposal.replace(
                "reason:",
                f"expires: {datetime.date.today() + datetime.timedelta(days)}\n    reason: moving",
            ),
        )
        result = report("check", newer, status=status)
    assert findings(result, code="expired-waiver") and findings(
        result, code="drift", severity="error"
    )


@pytest.mark.parametrize(
    ("policy", "status"),
    [
        ("versions: {six: '>=1.16,<2'}", 0),
        ("\ufeffVersions:\r\n\r\n  Six: 1.17\r\n", 0),
        ("Our policy\n```yaml\nseverities: {version: Warning}\n```\n", 0),
        ("versions:\n\xa0\xa0six:\xa01.17", 0),
        ("versions: {six: 1.170}", 1),
        ("versions: {six: 1.17, numpy: '>=2'}", 1),
        ("versions: {six: 1.17}\ndevices: cuda", 1),
        ("# nothing yet\nwaivers:\n", 1),
    ],
)
def test_a_policy_means_what_it_says(locked, captured, policy, status):
    locked()
    write("envaudit.yaml", policy)
    report(
        "check",
        captured(Environment(LOCKED.pip.replace("1.16.0", "1.17.0")), "--deep"),
        status=status,
    )


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        ("wavers: []", "wavers is not a valid key; the nearest is waivers"),
        ("severities: {biuld: note}", "the nearest is build"),
        ("severities: {build: warn}", "the nearest is warning"),
        ("tolerances: {flaot32: 1e-5}", "the nearest is float32"),
        ("tolerances: {float32: tiny}", "tiny is not a number"),
        ("versions: {numpy: newest}", "numpy: newest is not a range"),
        ("waivers: [{reason: r, differences: [a], expiry: 2030-01-01}]", "the nearest is expires"),
        (
            "waivers: [{reason: r, differences: [a], expires: 01/02/2030}]",
            "01/02/2030 is not written as year-month-day",
        ),
        ("probes: []\nprobes: []", "line 2: probes is given twice"),
        ("probes: [", "not valid YAML"),
        ("a: &a [*a]", "aliases"),
        (
            "a0: &a0 [x, x]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9)),
            "aliases",
        ),
        ("[" * 21 + "]" * 21, "20 levels"),
        ("[" * 500_000, "level"),
        ("probes: [" + "a," * 500_000 + "]", "100000 entries"),
        ("#" * (2 << 20), "limit of 1 MiB"),
    ],
    ids=range(16),
)
def test_a_bad_policy_is_refused_with_the_cause(locked, policy, words):
    write("envaudit.yaml", policy)
    assert words in envaudit("check", locked(), status=2).stderr


def test_check_in_code_returns_a_report_that_can_stop_a_job(locked, capfd):
    locked()
    assert api.check(python=LOCKED.build()).enforce().verdict == "pass"
    with pytest.raises(api.CheckFailed, match="imageio"):
        api.check(python=NEWER.build()).enforce()
    assert capfd.readouterr() == ("", "")


@pytest.mark.skipif(sys.platform != "linux", reason="the step is run with Linux's bash")
def test_the_actions_step_checks_annotates_and_summarises(locked, tmp_path):
    locked()
    needs_its_library = (
        f'#!/bin/sh\necho $LD_LIBRARY_PATH | grep -q cache/ && exec {sys.executable} "$@"'
    )
    checks_the_path = '#!/bin/sh\n[ "$LD_LIBRARY_PATH" = /the/jobs/own ] && '
    *_, install, step = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    runner = os.environ | {
        "GITHUB_ACTIONS": "true",
        "GITHUB_ACTION_PATH": ROOT,
        "RUNNER_TEMP": tmp_path,
        "GITHUB_OUTPUT": tmp_path / "outputs",
        "GITHUB_STEP_SUMMARY": tmp_path / "summary.md",
        "TOOL_PYTHON": write(tmp_path / "cache/bin/python", needs_its_library),
        "LD_LIBRARY_PATH": "/the/jobs/own",
    }
    target = write(tmp_path / "target", f'{checks_the_path}exec {NEWER.build()}/bin/python "$@"')
    for script in (runner["TOOL_PYTHON"], target):
        script.chmod(0o755)
    subprocess.run(["bash", "-e", "-c", install["run"]], env=runner, check=True)
    outputs = dict(line.split("=") for line in (tmp_path / "outputs").read_text().splitlines())
    inputs = dict.fromkeys(step["env"], "") | {
        "SCRIPTS": outputs["scripts"],
        "LIBRARY": outputs["library"],
        "TARGET": target,
        "LOCK": "envaudit.lock",
        "DEVICE": "cpu",
    }
    assert inputs.keys() == step["env"].keys()
    command = ["bash", "-e", "-c", step["run"]]
    done = subprocess.run(command, env=runner | inputs, capture_output=True, text=True)
    assert done.returncode == 1 and "::error title=envaudit%3A imageio 2.27.0" in done.stderr
    assert "1-bit grey PNG" in (tmp_path / "summary.md").read_text()
