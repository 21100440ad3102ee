"""What a fingerprint holds, what it must not, and targets that make life hard."""

import getpass
import hashlib
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import envaudit as api
from tests.command import COMMAND, envaudit, findings, read, report, write
from tests.environments import (
    BARE,
    BASE,
    CONDA_MKL,
    IMAGES,
    OLD_IMAGEIO,
    TORCH,
    Environment,
    python_in,
    site_packages,
    uv,
)

on_posix = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell or terminal")


def snapshot(folder, *options, **variables):
    return json.loads(
        envaudit("snapshot", "--python", folder, *options, env=variables, status=0).stdout
    )


def test_the_inventory_agrees_with_pip_api(captured):
    environment = Environment(f"{IMAGES.pip} pip pip-api zope.interface typing_extensions")
    code = (
        "import json, pip_api; print(json.dumps({n: str(d.version) for "
        "n, d in pip_api.installed_distributions().items()}))"
    )
    python = python_in(environment.build())
    listed = json.loads(
        subprocess.check_output(
            [python, "-c", code], env={**os.environ, "PIPAPI_PYTHON_LOCATION": str(python)}
        )
    )
    expected = {
        name.lower().replace("_", "-").replace(".", "-"): version
        for name, version in listed.items()
    }
    assert {
        name: package["version"]
        for name, package in read(captured(environment, "--facts-only"))["packages"].items()
    } == expected


def test_it_records_how_things_were_built_in_an_environment_without_pip(captured):
    fingerprint = read(captured(BASE))
    assert "pip" not in fingerprint["packages"]
    assert fingerprint["packages"]["torch"]["installer"] == "uv" and fingerprint["packages"][
        "torch"
    ]["build"].startswith("cp311-")
    assert fingerprint["libraries"]["torch"]["location"].startswith("<env>/")
    assert any("torch_cpu" in library for library in fingerprint["libraries"]["torch"]["native"])
    assert fingerprint["torch_loaded"]["blas"] and fingerprint["system"]["instruction_sets"]


def test_conda_packages_go_by_their_pypi_names_with_build_and_channel(captured):
    packages = read(captured(CONDA_MKL, "--facts-only"))["packages"]
    assert "pytorch" not in packages and packages["mkl"]["installer"] == "conda"
    assert (
        packages["torch"]["build"].startswith("cpu_mkl")
        and packages["torch"]["channel"] == "conda-forge"
    )


def test_editable_egg_info_and_broken_metadata(tmp_path):
    site = site_packages(BARE.create(tmp_path / "env"))
    write("project/pyproject.toml", '[project]\nname = "mine"\nversion = "1.0"\n')
    write("project/mine.py", "")
    uv("pip", "install", "--python", "env", "-e", "project")
    write(site / "old-0.1.egg-info" / "PKG-INFO", "Name: Old\nVersion: 0.1\n")
    write(site / "flat-0.2.egg-info", "Name: flat\nVersion: 0.2\n")
    (site / "empty-1.dist-info").mkdir()
    (write(site / "junk-1.dist-info" / "METADATA", "")).write_bytes(b"\xff\xfe\0")
    packages = snapshot("env", "--deep")["packages"]
    assert {name: package["version"] for name, package in packages.items()} == {
        "flat": "0.2",
        "mine": "1.0",
        "old": "0.1",
    }
    assert (packages["mine"]["installer"], packages["mine"]["imports_from"]) == (
        "editable",
        "<elsewhere>",
    )


def test_a_record_with_hex_or_cut_hashes_raises_no_alarm(tmp_path):
    site = site_packages(BARE.create(tmp_path / "env"))
    write(site / "odd-1.dist-info" / "METADATA", "Name: odd\nVersion: 1\n")
    write(
        site / "odd-1.dist-info" / "RECORD",
        f"odd.py,sha256={hashlib.sha256().hexdigest()},0\ncut.py,sha256=a,0\n",
    )
    write(site / "odd.py", "")
    assert not report("doctor", "--python", "env", status=0)["findings"]
    write(site / "odd.py", "edited")
    assert findings(report("doctor", "--python", "env"), code="modified", subject="odd")


def test_a_fingerprint_is_small_and_names_nobody(captured, tmp_path):
    secret = "hf_Zq81LmNop7Rs"
    variables = {
        "HF_TOKEN": secret,
        "MKL_LICENSE_KEY": secret,
        "OMP_PLACES": f"https://alice:{secret}@example.org/",
        "CUDA_VISIBLE_DEVICES": "GPU-8f6e2a1c-0000-1111-2222-333344445555",
        "CUDNN_ERRATA_JSON_FILE": str(Path.home() / "errata.json"),
        "PYTHONPATH": str(tmp_path / "hook"),
    }
    write(
        "hook/yaml.py",
        f"raise ImportError('{secret} for {getpass.getuser()}@{socket.gethostname()} in '"
        " + __file__)",
    )
    text = captured(BASE, **variables).read_text()
    assert "ImportError" in text and len(text) < 500_000
    for private in (
        secret,
        "alice",
        "8f6e2a1c",
        str(tmp_path),
        str(Path.home()),
        str(BASE.build()),
        f"{getpass.getuser()}@",
        f"@{socket.gethostname()}",
    ):
        assert json.dumps(private)[1:-1] not in text


def test_a_channel_is_stored_without_its_address(tmp_path):
    folder = BARE.create(tmp_path / "env")
    write(
        folder / "conda-meta" / "zlib-1.3-h1_0.json",
        {"channel": "https://bob:pw@conda.example.org/t/tk-123/team/linux-64"},
    )
    assert snapshot(folder, "--facts-only")["packages"]["zlib"]["channel"] == "team"


@pytest.mark.parametrize("version", ["3.7", "3.15"])
def test_old_and_new_pythons(version):
    fingerprint = snapshot(Environment("numpy pillow imageio", python=version).build(), "--deep")
    assert fingerprint["python"]["version"].startswith(version + ".")
    assert len(fingerprint["results"]["cpu"]) > 400
    assert not [
        result
        for result in fingerprint["results"]["cpu"].values()
        if result.get("status") in ("crashed", "hung")
    ]


@pytest.mark.slow
def test_a_python_that_is_too_old_is_refused():
    old = Environment(conda="python", python="3.6").build()
    assert "needs Python 3.7" in envaudit("snapshot", "--python", old, status=2).stderr


def test_torch_without_numpy_computes_the_same(captured):
    result = report("diff", captured(Environment(TORCH)), captured(BASE), status=0)
    assert result["counts"]["identical"] > 600 and "rounding" not in result["counts"]


@pytest.mark.parametrize(
    ("code", "reason"),
    [("raise OSError('no libtorch')", "no libtorch"), ("import os; os.abort()", "")],
)
def test_a_broken_torch_is_a_crash_and_the_rest_is_measured(captured, tmp_path, code, reason):
    write("broken/torch/__init__.py", code)
    result = report(
        "diff", captured(BASE), captured(BASE, PYTHONPATH=tmp_path / "broken"), status=1
    )
    (crash,) = findings(result, severity="error")
    assert (crash["code"], crash["subject"]) == ("crash", "torch.import") and reason in crash[
        "message"
    ]
    assert result["counts"]["identical"] > 350


@on_posix
def test_noise_shadows_and_odd_paths_change_nothing(captured, tmp_path):
    noise = "import os, sys; sys.stdout.write('no newline')"
    noise += "; os.write(1, b'\\xff' * 99999); os.write(2, b'x' * 99999)"
    noise += "; import signal; signal.signal(signal.SIGCHLD, signal.SIG_IGN)"
    hook = tmp_path / ("caf\udce9" if sys.platform == "linux" else "café")
    write(hook / "sitecustomize.py", noise)
    write(hook / "queue.py", "raise SystemExit('the inspector imported a shadow')")
    write("numpy.py", "raise SystemExit('the working directory was audited')")
    envaudit(
        "snapshot",
        "--python",
        python_in(IMAGES.build()),
        "--via",
        f"env PYTHONPATH={hook} PYTHONWARNINGS=error PYTHONIOENCODING=utf-16",
        "-o",
        "noisy.json",
        status=0,
    )
    assert report("diff", captured(IMAGES), "noisy.json", status=0)["counts"].keys() <= {
        "identical",
        "unsupported",
    }


def test_facts_only_imports_no_audited_library(tmp_path):
    write("trap/torch/__init__.py", f"open({str(tmp_path / 'imported')!r}, 'w')")
    assert "results" not in snapshot(BASE.build(), "--facts-only", PYTHONPATH=tmp_path / "trap")
    assert not (tmp_path / "imported").exists()


def test_only_selects_probes_and_refuses_a_glob_that_matches_none():
    assert set(snapshot(IMAGES.build(), "--only", "pillow.rotate*")["results"]["cpu"]) >= {
        "pillow.rotate",
        "pillow.rotate_expand",
    }
    assert (
        "no probe"
        in envaudit("snapshot", "--python", IMAGES.build(), "--only", "pilow.*", status=2).stderr
    )


def test_without_python_the_target_is_the_active_environment():
    active = {"VIRTUAL_ENV": IMAGES.build()}
    assert str(IMAGES.build()) in envaudit("snapshot", "--facts-only", env=active, status=0).stderr
    module = subprocess.run(
        [sys.executable, "-m", "envaudit", "snapshot", "--facts-only"],
        env={**os.environ, **active},
        capture_output=True,
        text=True,
    )
    assert sys.executable in module.stderr


@pytest.mark.parametrize("target", ["missing", ".", pytest.param("/bin/ls", marks=on_posix)])
def test_a_target_that_is_no_python_is_refused(target):
    assert target in envaudit("snapshot", "--python", target, status=2).stderr


@on_posix
def test_at_a_terminal_it_shows_progress_and_overwrites_nothing():
    import pty

    write("fingerprint.json", "mine")
    screen, terminal = pty.openpty()
    process = subprocess.Popen(
        [COMMAND, "snapshot", "--python", BASE.build()],
        stdout=terminal,
        stderr=terminal,
        env={**os.environ, "TERM": "xterm"},
    )
    shown = b""
    while b"saved as" not in shown:
        shown += os.read(screen, 1 << 16)
    assert process.wait() == 0 and b"measuring" in shown
    assert Path("fingerprint.json").read_text() == "mine" and read("fingerprint-2.json")["results"]


def test_the_python_api_returns_typed_objects_and_prints_nothing(captured, capfd):
    fingerprint = api.snapshot(IMAGES.build(), only=["imageio.*", "pillow.*"])
    api.save(fingerprint, "saved.json")
    assert isinstance(fingerprint, api.Fingerprint) and api.load("saved.json") == fingerprint
    result = api.diff(captured(OLD_IMAGEIO), fingerprint)
    assert (result.verdict, result.findings[0].suspects[0].name) == ("drift", "imageio")
    with pytest.raises(api.EnvauditError, match=r"nowhere\.json"):
        api.load("nowhere.json")
    assert capfd.readouterr() == ("", "")


SLOW_DISK = """
import sys, time
class Slow:
    def find_spec(self, name, *arguments):
        if name == "numpy.random": time.sleep(3)
sys.meta_path.insert(0, Slow())
"""


def test_a_slow_import_inside_a_probe_is_no_hang(tmp_path):
    write("slow/sitecustomize.py", SLOW_DISK)
    target = ("--python", Environment("numpy==2.2.6").build(), "--timeout=2")
    report("doctor", *target, env={"PYTHONPATH": tmp_path / "slow"}, status=0)
