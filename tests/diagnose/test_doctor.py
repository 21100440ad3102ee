"""Each diagnosis, in a real environment that is broken in that way."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.command import envaudit, findings, read, report, write
from tests.environments import (
    BASE,
    CONDA_MKL,
    CONDA_OPENBLAS,
    CUDA_BUILD,
    IMAGES,
    PIP_TORCH,
    TORCH,
    Environment,
    python_in,
    site_packages,
    uv,
)
from tests.marks import slow

FEW = ("--only", "torch.precision.*", "--only", "numpy.linalg.*")
on_linux = pytest.mark.skipif(
    sys.platform != "linux", reason="needs Linux's loader or its CUDA wheels"
)


def diagnosed(folder, *options, status=1, **variables):
    envaudit(
        "snapshot",
        "--python",
        folder,
        *(options or FEW),
        "-o",
        "broken.json",
        env=variables,
        status=0,
    )
    return report("doctor", "broken.json", status=status)


@pytest.mark.parametrize(
    "environment", [BASE, CONDA_MKL, slow(CONDA_OPENBLAS)], ids=["pip", "mkl", "openblas"]
)
def test_healthy_environments_pass_without_a_warning(captured, environment):
    assert (
        report("doctor", captured(environment, "--deep"), "--fail-on", "warning", status=0)[
            "verdict"
        ]
        == "pass"
    )


def test_it_measures_a_live_environment_and_says_which():
    done = envaudit("doctor", "--python", IMAGES.build(), status=0)
    assert done.stdout.startswith("pass") and str(IMAGES.build()) in done.stderr


def test_facts_alone_do_not_pass(captured):
    assert report("doctor", captured(BASE, "--facts-only"), status=3)["verdict"] == "unverified"


def test_a_package_shadowed_through_pythonpath(tmp_path):
    uv(
        "pip",
        "install",
        "--python",
        IMAGES.build(),
        "--no-deps",
        "--target",
        "extra",
        "imageio==2.19.5",
    )
    (finding,) = findings(diagnosed(IMAGES.build(), PYTHONPATH=tmp_path / "extra"), code="shadowed")
    assert (
        finding["subject"] == "imageio"
        and "<PYTHONPATH>" in finding["message"]
        and "2.31.1" in finding["message"]
    )


def test_a_package_shadowed_by_a_bare_module(tmp_path):
    write("extra/imageio.py", "")
    (finding,) = findings(diagnosed(IMAGES.build(), PYTHONPATH=tmp_path / "extra"), code="shadowed")
    assert "imports from <PYTHONPATH>" in finding["message"]


@on_linux
def test_a_conda_package_shadowed_by_the_user_site(tmp_path):
    uv(
        "pip",
        "install",
        "--python",
        CONDA_MKL.build(),
        "--target",
        "user/lib/python3.11/site-packages",
        "numpy==2.2.6",
    )
    (finding,) = findings(
        diagnosed(CONDA_MKL.build(), PYTHONUSERBASE=tmp_path / "user"), code="shadowed"
    )
    assert finding["subject"] == "numpy" and "PYTHONNOUSERSITE" in finding["fix"]


def test_duplicate_metadata(tmp_path):
    site = site_packages(IMAGES.create(tmp_path / "env"))
    write(site / "imageio-2.19.5.dist-info" / "METADATA", "Name: imageio\nVersion: 2.19.5\n")
    assert findings(diagnosed(tmp_path / "env"), code="shadowed", subject="imageio")


def test_edited_and_missing_files(tmp_path):
    site = site_packages(IMAGES.create(tmp_path / "env"))
    write(site / "imageio" / "v2.py", (site / "imageio" / "v2.py").read_text() + "# patched\n")
    (site / "PIL" / "ImageQt.py").unlink()
    messages = {
        finding["subject"]: finding["message"]
        for finding in findings(report("doctor", "--python", "env", status=1), code="modified")
    }
    assert messages == {"imageio": "imageio/v2.py is edited", "pillow": "PIL/ImageQt.py is missing"}


@pytest.mark.slow
@on_linux
def test_pip_over_conda(tmp_path):
    folder = CONDA_OPENBLAS.create(tmp_path / "env")
    pip = [
        python_in(folder),
        "-m",
        "pip",
        "install",
        "--quiet",
        "--force-reinstall",
        "--no-deps",
        "--no-compile",
    ]
    subprocess.run([*pip, TORCH], check=True)
    result = diagnosed(folder)
    assert findings(result, code="pip-over-conda", subject="torch", severity="error")


@on_linux
def test_a_foreign_libtorch(tmp_path):
    (tmp_path / "foreign").mkdir()
    shutil.copy(site_packages(PIP_TORCH.build()) / "torch" / "lib" / "libc10.so", "foreign")
    (finding,) = findings(
        diagnosed(PIP_TORCH.build(), LD_LIBRARY_PATH=tmp_path / "foreign"), code="foreign-library"
    )
    assert "<LD_LIBRARY_PATH>/libc10.so" in finding["message"]


@pytest.mark.slow
@on_linux
def test_a_foreign_cudnn(tmp_path):
    (tmp_path / "foreign").mkdir()
    shutil.copy(
        site_packages(CUDA_BUILD.build()) / "nvidia" / "cudnn" / "lib" / "libcudnn.so.9", "foreign"
    )
    result = diagnosed(CUDA_BUILD.build(), LD_PRELOAD=tmp_path / "foreign" / "libcudnn.so.9")
    assert findings(result, code="foreign-library", subject="cudnn", severity="error")


@on_linux
def test_two_openmp_runtimes():
    result = diagnosed(
        PIP_TORCH.build(), status=0, LD_PRELOAD=CONDA_MKL.build() / "lib" / "libomp.so"
    )
    assert findings(result, code="openmp-clash", severity="warning")


@on_linux
def test_torchvision_built_for_another_torch(tmp_path):
    folder = BASE.create(tmp_path / "env")
    uv("pip", "install", "--python", folder, "--no-deps", "torchvision==0.24.1")
    for options in (["--facts-only"], ["--only", "torchvision.nms"]):
        assert findings(
            diagnosed(folder, *options),
            code="torch-companion",
            subject="torchvision",
            severity="error",
        )


def test_a_numpy_abi_clash():
    result = diagnosed(Environment("pandas==2.0.0 numpy==2.0.0").build(), "--only", "pandas.*")
    assert findings(result, code="numpy-abi", subject="pandas")


@pytest.mark.slow
def test_a_torch_built_for_numpy_1_beside_numpy_2(tmp_path):
    folder = Environment(conda="pytorch=2.1.2=cpu_mkl* numpy<2").build()
    uv("pip", "install", "--python", folder, "--target", "extra", "numpy==2.0.0")
    assert findings(
        diagnosed(folder, PYTHONPATH=tmp_path / "extra"), code="numpy-abi", subject="torch"
    )


@pytest.mark.skipif(
    not os.path.isdir("/usr/lib/python3/dist-packages"), reason="needs Debian's Python"
)
def test_packages_that_the_operating_system_patched_are_not_edited():
    envaudit(
        "snapshot",
        "--python",
        "/usr/bin/python3",
        "--deep",
        "--only",
        "python.sum",
        "-o",
        "system.json",
        status=0,
    )
    packages = read("system.json")["packages"]
    edited = {
        finding["subject"] for finding in findings(report("doctor", "system.json"), code="modified")
    }
    assert not [name for name in edited if packages[name]["installer"] == "system"]
