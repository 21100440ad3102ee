"""The gate fails every kind of damage, and passes what it has just locked."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import envaudit as api
from tests.command import STAND_INS, envaudit, findings, report, suspects, write
from tests.environments import BARE, BASE, IMAGES, Environment, python_in, site_packages, uv

ASSORTED = Environment(
    "certifi==2023.5.7 six==1.16.0 protobuf==5.28.3 attrs==23.1.0 tbb==2021.13.0 ninja==1.13.0"
)
BACKENDS = {"setuptools": "setuptools.build_meta", "hatchling": "hatchling.build"}
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="names the files of Linux's wheels")


def errors(*arguments, **options):
    failed = findings(report("check", *arguments, status=1, **options), severity="error")
    return {(finding["code"], finding["subject"]) for finding in failed}


@pytest.fixture
def site(captured, tmp_path):
    """That of a new environment, `env`, which passes envaudit.lock."""
    shutil.copy(captured(ASSORTED, command="lock"), "envaudit.lock")
    return site_packages(ASSORTED.create(tmp_path / "env"))


@on_linux
@pytest.mark.parametrize(
    ("path", "content", "code", "package"),
    [
        ("certifi/cacert.pem", None, "modified", "certifi"),
        ("../../libtbb.so", None, "modified", "tbb"),
        ("../../libtbb.so.12", "overwritten", "modified", "tbb"),
        ("../../../bin/ninja", "overwritten", "modified", "ninja"),
        ("six/__init__.py", "", "shadowed", "six"),
        ("certifi/core/__init__.py", "", "shadowed", "certifi"),
        ("certifi/core.abi3.so", "", "shadowed", "certifi"),
    ],
)
def test_damage_to_the_files_fails(site, path, content, code, package):
    if content is None:
        (site / path).unlink()
    else:
        write(site / path, content)
    assert errors("--python", "env") == {(code, package)}


@on_linux
@pytest.mark.parametrize(
    ("path", "package"),
    [
        ("google/protobuf/__init__.py", "protobuf"),
        ("google/__init__.py", "protobuf"),
        ("attr.py", "attrs"),
    ],
)
def test_any_module_of_a_package_that_is_shadowed_fails_and_cannot_be_locked(
    site, tmp_path, path, package
):
    write(f"extra/{path}", "")
    variables = {"PYTHONPATH": tmp_path / "extra"}
    assert errors("--python", "env", env=variables) == {("shadowed", package)}
    assert "was not written" in envaudit("lock", "--python", "env", env=variables, status=1).stderr


@on_linux
def test_what_hides_nothing_passes(site, tmp_path):
    for path in (
        "extra/google/mine/__init__.py",
        "extra/six/notes.txt",
        "extra/tests/__init__.py",
        site / "six/x.txt",
    ):
        write(path, "")
    report(
        "check",
        "--python",
        "env",
        "--fail-on",
        "warning",
        env={"PYTHONPATH": tmp_path / "extra"},
        status=0,
    )


def test_an_image_without_tests_and_commands_passes(captured, tmp_path):
    site = site_packages(IMAGES.create(tmp_path / "env"))
    for path in [
        *site.glob("numpy/**/tests"),
        *tmp_path.glob("env/bin/f2py*"),
        *tmp_path.glob("env/bin/imageio*"),
    ]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    report(
        "check",
        "--python",
        "env",
        "--lock",
        captured(IMAGES, command="lock"),
        "--fail-on",
        "warning",
        status=0,
    )


@pytest.fixture(params=BACKENDS)
def editable(request, tmp_path):
    """The folder of a project that is installed as editable in `env`, and locked."""
    backend = f'[build-system]\nrequires = ["{request.param}"]\n'
    backend += f'build-backend = "{BACKENDS[request.param]}"\n'
    write("project/pyproject.toml", backend + '[project]\nname = "mine"\nversion = "1.0"\n')
    write("project/mine/__init__.py", "")
    uv("pip", "install", "--python", BARE.create(tmp_path / "env"), "-e", "project")
    write("project/main.py", "")
    envaudit("lock", "--python", "env", status=0)
    return tmp_path / "project"


@pytest.mark.parametrize("gone", [".", "mine"])
def test_an_editable_whose_source_is_gone_fails(editable, gone):
    shutil.rmtree(editable / gone)
    assert errors("--python", "env") == {("modified", "mine")}
    if gone == ".":
        assert "was not written" in envaudit("lock", "--python", "env", status=1).stderr


def test_a_poetry_project_whose_source_is_gone_fails(tmp_path):
    write("src/shop/__init__.py", "def one(): return 1")
    project = '[tool.poetry]\nname = "shop-model"\nversion = "1.0"\n'
    project += 'packages = [{include = "shop", from = "src"}]\n'
    write("pyproject.toml", project)
    variables = os.environ | {"VIRTUAL_ENV": str(BARE.create(tmp_path / "env"))}
    subprocess.run(
        [python_in(Environment("poetry").build()), "-m", "poetry", "install"],
        env=variables,
        check=True,
    )
    envaudit("lock", "--python", "env", "--probe", "shop:one", status=0)
    shutil.rmtree("src/shop")
    result = report("check", "--python", "env", env={"OMP_NUM_THREADS": "1"}, status=1)
    assert findings(result, code="modified", subject="shop-model", severity="error")
    assert "OMP_NUM_THREADS" not in suspects(findings(result, code="crash")[0])


def test_an_editable_does_not_hide_itself_but_another_copy_does(editable, tmp_path):
    options = ["--python", tmp_path / "env", "--lock", tmp_path / "envaudit.lock"]
    report(
        "check", *options, "--fail-on", "warning", env={"PYTHONPATH": "."}, cwd=editable, status=0
    )
    write("other/mine/__init__.py", "")
    assert errors(*options, env={"PYTHONPATH": "other"}) == {("shadowed", "mine")}


def test_a_users_name_does_not_change_a_public_channel():
    environment = Environment(conda="python").build()
    envaudit("lock", "--python", environment, env={"USER": "conda"}, status=0)
    assert api.load("envaudit.lock").python.channel == "conda-forge"
    report(
        "check", "--python", environment, "--fail-on", "warning", env={"USER": "forge"}, status=0
    )


@pytest.mark.parametrize("name", ["envaudit.yml", "Envaudit.YAML", ".envaudit.yaml"])
def test_the_policy_is_found_however_it_is_spelt(captured, name):
    shutil.copy(captured(IMAGES, command="lock"), "envaudit.lock")
    write(name, "versions: {numpy: '>=2'}")
    assert errors(captured(IMAGES, "--deep")) == {("version", "numpy")}
    write("envaudit.yaml" if name != "Envaudit.YAML" else "envaudit.yml", "")
    assert "keep only one" in envaudit("check", captured(IMAGES, "--deep"), status=2).stderr


def test_the_policys_probes_count_in_code_as_in_the_command():
    envaudit("lock", "--python", BARE.build(), status=0)
    write("checks.py", "def works(): return 1\ndef fails(): raise ValueError")
    for probe, status in (("works", 3), ("fails", 1)):
        write("envaudit.yaml", f"probes: checks:{probe}")
        envaudit("check", "--python", BARE.build(), status=status)
        assert api.check(python=BARE.build()).exit_status() == status


def test_proposed_waivers_go_to_the_named_file(captured):
    lock, live = captured(IMAGES, command="lock"), captured(BARE, "--deep")
    assert not envaudit(
        "check", live, "--lock", lock, "--propose-waivers", "-o", "new.yaml", status=1
    ).stdout
    assert Path("new.yaml").read_text().startswith("waivers:")


def test_a_librarys_unrepeatable_probe_is_no_drift(captured):
    environment, probe = Environment("tokenizers==1.0.1"), "tokenizers.pre_tokenize.bytelevel"
    assert f"left out {probe}" in envaudit("lock", "--python", environment.build(), status=0).stderr
    for _ in range(8):
        report("check", "--python", environment.build(), "--fail-on", "warning", status=0)
    result = report("diff", captured(environment), captured(environment, AGAIN="1"), status=0)
    assert [finding["subject"] for finding in findings(result, code="unrepeatable")] == [probe]


def test_a_probe_that_begins_to_vary_after_the_lock_is_no_drift(tmp_path):
    envaudit("lock", "--python", BARE.build(), status=0)
    noisy = "import builtins, math, random\nmath.fsum = lambda numbers: random.random()"
    write("hook/sitecustomize.py", noisy)
    result = report(
        "check", "--python", BARE.build(), env={"PYTHONPATH": tmp_path / "hook"}, status=0
    )
    assert findings(result, code="unrepeatable", severity="warning") and not findings(
        result, code="drift"
    )


CHECKS = """
import os, random
seeded = random.Random(0)
def from_one_generator(): return seeded.random() * float(os.environ.get("SCALE", 1))
def in_set_order(): return list(set("abcdefghijklmnop"))
def unseeded(): return [random.random() for _ in range(200)]
def slightly_noisy(): return [n + random.random() / 100 for n in range(200)]
def noisy_later(): return random.random() if "NOISY" in os.environ else 0.5
"""


def test_the_users_unrepeatable_probes_are_left_out_and_the_others_still_gate():
    write("checks.py", CHECKS)
    names = ("from_one_generator", "in_set_order", "unseeded", "slightly_noisy", "noisy_later")
    probes = ", ".join(f"checks:{name}" for name in names)
    write("envaudit.yaml", f"probes: [{probes}]\ntolerances:\n  '*slightly_noisy': 1e-3")
    target = ("--python", BARE.build())
    envaudit("lock", *target, status=0)
    warnings = findings(report("check", *target, status=0), code="unrepeatable", severity="warning")
    assert {warning["subject"] for warning in warnings} == {
        "user.checks:in_set_order",
        "user.checks:unseeded",
    }
    assert errors(*target, env={"SCALE": "1.001"}) == {("drift", "user.checks:from_one_generator")}
    result = report("check", *target, env={"NOISY": "1"}, status=3)
    assert findings(result, code="unrepeatable", subject="user.checks:noisy_later")
    assert not findings(result, code="drift")


@pytest.mark.slow
def test_a_wrong_result_that_was_locked_warns_and_a_new_one_fails(captured):
    faulty = {"PYTHONPATH": STAND_INS / "faults", "FAULT": "strided"}
    assert "wrong-result" in envaudit("lock", "--python", BASE.build(), env=faulty, status=0).stdout
    live = captured(BASE, "--deep", **faulty)
    assert findings(report("check", live, status=0), code="wrong-result", severity="warning")
    assert {code for code, _ in errors(live, "--lock", captured(BASE, command="lock"))} >= {
        "wrong-result"
    }
