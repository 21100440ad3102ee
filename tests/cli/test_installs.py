"""Installed in each usual way, outside the checkout, it audits the environment that is meant."""

import os
import subprocess
import sys

import pytest
from uv import find_uv_bin

from tests.command import EXAMPLES, ROOT, envaudit
from tests.environments import BARE, IMAGES, Environment, python_in, uv

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="spells POSIX paths")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    uv("build", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def run(*command, status=0, **variables):
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name not in ("VIRTUAL_ENV", "CONDA_PREFIX")
    }
    done = subprocess.run(
        list(map(str, command)),
        env=inherited | {name: str(value) for name, value in variables.items()},
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stderr
    return done


def does_the_main_job(command, audited, **variables):
    assert f"audited {audited}" in run(command, "snapshot", "-o", "here.json", **variables).stderr
    for format in ("text", "html"):
        assert (
            "since imageio 2.28.0"
            in run(
                command, "diff", *sorted(EXAMPLES.glob("imageio*")), "--format", format, status=1
            ).stdout
        )


@pytest.mark.parametrize(("python", "source"), [("3.10", "wheel"), ("3.15", "git")])
def test_with_pip_it_audits_its_own_environment(wheel, tmp_path, python, source):
    folder = Environment("pip", python=python).create(tmp_path / "env")
    run(
        python_in(folder),
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-compile",
        wheel if source == "wheel" else f"git+{ROOT.as_uri()}",
    )
    does_the_main_job(folder / "bin" / "envaudit", folder)


@pytest.mark.parametrize("tool", ["uv", "pipx"])
def test_as_a_tool_it_audits_the_projects_venv_or_the_python_on_the_path(wheel, tmp_path, tool):
    homes = {
        "UV_TOOL_DIR": tmp_path / "tools",
        "UV_TOOL_BIN_DIR": tmp_path / "bin",
        "PIPX_HOME": tmp_path / "tools",
        "PIPX_BIN_DIR": tmp_path / "bin",
    }
    installer = (
        [find_uv_bin(), "tool"]
        if tool == "uv"
        else [python_in(Environment("pipx").build()), "-m", "pipx"]
    )
    run(*installer, "install", "--python", sys.executable, wheel, **homes)
    command, path = tmp_path / "bin" / "envaudit", f"{IMAGES.build() / 'bin'}:{os.defpath}"
    does_the_main_job(command, IMAGES.build(), PATH=path)
    projects_own = BARE.create(tmp_path / ".venv")
    assert f"audited {projects_own}" in run(command, "snapshot", PATH=path).stderr


def test_bash_completes_commands_and_options():
    script = envaudit("--completion", "bash", status=0).stdout
    complete = (
        'COMP_WORDS=(envaudit snapshot --fa); COMP_CWORD=2; _shtab_envaudit; echo "${COMPREPLY[@]}"'
    )
    assert run("bash", "-c", f"{script}\n{complete}").stdout == "--facts-only\n"
