"""Export and restore, with the real installers."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from envaudit import load
from envaudit.gate.restored_folder import replacing
from tests.command import COMMAND, envaudit, findings, read, report, write
from tests.environments import (
    BARE,
    CONDA_OPENBLAS,
    IMAGES,
    PIP_TORCH,
    Environment,
    micromamba,
    python_in,
    site_packages,
    uv,
)
from tests.made_up_wheels import made_up_wheel

MIXED = Environment("six==1.16.0", conda="numpy=2.4.6")


@pytest.mark.slow
@pytest.mark.parametrize("environment", [PIP_TORCH, CONDA_OPENBLAS], ids=["pip", "conda"])
def test_lock_restore_check(captured, environment):
    lock = captured(environment, command="lock")
    pythons = {"PATH": f"{Path(environment.interpreter()).parent}{os.pathsep}{os.environ['PATH']}"}
    options = ("--lock", lock, "restored", "--fail-on", "warning")
    done = envaudit("restore", *options, env=pythons, status=0)
    assert done.stdout.startswith("pass") and "torch=" in done.stderr


def test_uv_accepts_the_pylock_and_pip_the_requirements(captured, tmp_path):
    shutil.copy(captured(IMAGES, command="lock"), "envaudit.lock")
    envaudit("export", "--format", "pylock", "-o", "pylock.toml", status=0)
    envaudit("export", "--format", "requirements", "-o", "requirements.txt", status=0)
    for name in ("pylock.toml", "requirements.txt"):
        uv("pip", "sync", "--python", BARE.create(tmp_path / f"from-{name}"), name)
        report("check", "--python", f"from-{name}", status=0)
        assert not findings(report("diff", "envaudit.lock", name, status=3), code="version")
    pip = [python_in(Environment("pip").create(tmp_path / "by-pip")), "-m", "pip"]
    subprocess.run(
        [*pip, "install", "--quiet", "--require-hashes", "-r", "requirements.txt"], check=True
    )
    report("check", "--python", "by-pip", status=0)


@pytest.mark.slow
def test_a_local_build_label_is_kept(captured):
    lock = captured(PIP_TORCH, command="lock")
    assert (
        f"torch==={load(lock).packages['torch'].version} "
        in envaudit("export", "--lock", lock, "--format", "requirements").stdout
    )


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="micromamba runs pip through a shell")
def test_micromamba_accepts_the_conda_export(captured, tmp_path):
    shutil.copy(captured(MIXED, command="lock"), "envaudit.lock")
    envaudit("export", "--format", "conda", "-o", "environment.yml", status=0)
    micromamba("create", "--prefix", tmp_path / "made", "--file", "environment.yml")
    report("check", "--python", "made", status=0)
    assert "conda's packages" in envaudit("export", "--format", "pylock", status=1).stderr


def test_what_cannot_be_restored_is_named_and_fails(tmp_path):
    folder = Environment("six==1.16.0 idna==3.7").create(tmp_path / "env")
    write("project/pyproject.toml", '[project]\nname = "mine"\nversion = "1.0"\n')
    write("project/mine.py", "")
    uv("pip", "install", "--python", folder, "-e", "project")
    envaudit("lock", "--python", folder, status=0)
    write(
        "envaudit.lock", Path("envaudit.lock").read_text().replace('"1.16.0"', '"1.16.0+vanished"')
    )
    done = envaudit("restore", "restored", status=1)
    assert (
        "cannot restore mine: an editable" in done.stderr
        and "cannot restore six: found no wheel" in done.stderr
    )
    assert set(
        read(
            write("facts.json", envaudit("snapshot", "--python", "restored", "--facts-only").stdout)
        )["packages"]
    ) == {"idna"}


def test_it_replaces_only_a_folder_that_it_made(captured):
    shutil.copy(captured(IMAGES, command="lock"), "envaudit.lock")
    write("mine/data.txt", "mine")
    assert "not made by envaudit" in envaudit("restore", "mine", status=2).stderr
    assert Path("mine/data.txt").exists()
    for _ in range(2):
        envaudit("restore", "restored", status=0)


def test_a_name_in_a_lock_never_becomes_an_option(captured):
    made_up = read(captured(IMAGES, command="lock"))
    (part,) = made_up["platforms"].values()
    part["packages"]["--find-links=elsewhere"] = {"version": "1"}
    write("envaudit.lock", made_up)
    assert "not a package's name" in envaudit("restore", "restored", status=2).stderr


@pytest.fixture
def own_wheels(tmp_path):
    """A lock of one made-up package, and the options under which restore finds its wheel."""
    wheel = made_up_wheel(tmp_path / "my wheels", "made_up", 1)
    write("index/index.html", "")
    uv("pip", "install", "--python", BARE.create(tmp_path / "locked"), wheel.as_uri())
    envaudit("lock", "--python", "locked", status=0)
    return "--index-url", (tmp_path / "index").as_uri(), "--find-links", "my wheels"


def works(folder):
    return (
        subprocess.run([python_in(Path(folder).absolute()), "-c", "import made_up"]).returncode == 0
    )


def test_files_that_it_did_not_make_survive(own_wheels):
    envaudit("restore", *own_wheels, "train", status=0)
    site = site_packages(Path("train"))
    mine = [
        Path("train/best.pt"),
        Path("train/runs/1/last.pt"),
        Path("train/bin/launch.sh"),
        site / "notes.txt",
    ]
    for path in mine:
        write(path, "precious")
    write(site / "made_up.py", "edited")
    assert (
        "kept what restore did not make"
        in envaudit("restore", *own_wheels, "train", status=0).stderr
    )
    assert [path.read_text() for path in mine] == ["precious"] * 4 and works("train")


@pytest.mark.slow
def test_a_conda_environment_is_replaced_whole_but_for_the_users_files(captured):
    lock = captured(MIXED, command="lock")
    envaudit("restore", "--lock", lock, "train", status=0)
    write("train/share/best.pt", "precious")
    assert (
        "did not make: share/best.pt\n"
        in envaudit("restore", "--lock", lock, "train", status=0).stderr
    )
    assert Path("train/share/best.pt").read_text() == "precious"


def test_an_environment_is_not_replaced_by_an_incomplete_one(own_wheels):
    envaudit("restore", *own_wheels, "train", status=0)
    Path("my wheels/made_up-1-py3-none-any.whl").unlink()
    assert "left as it was" in envaudit("restore", *own_wheels, "train", status=1).stderr
    assert works("train")


@pytest.mark.slow
def test_restores_into_one_folder_take_turns(own_wheels):
    envaudit("restore", *own_wheels, "train", status=0)
    running = [subprocess.Popen([COMMAND, "restore", *own_wheels, "train"]) for _ in range(4)]
    assert [process.wait() for process in running] == [0] * 4 and works("train")


def test_a_file_survives_in_a_folder_that_an_installer_made_and_no_package_lists(tmp_path):
    folder = tmp_path / "train"

    def build():
        with replacing(folder, print):
            write(folder / "var" / "cache" / "fonts", "as a post-link script of conda's writes")
            (folder / "etc").mkdir()

    build()
    mine = [
        write(folder / "var" / "best.pt", "precious"),
        write(folder / "etc" / "settings", "precious"),
    ]
    build()
    assert [path.read_text() for path in mine] == ["precious"] * 2 and not list(
        folder.rglob("*.kept")
    )
