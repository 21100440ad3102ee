"""What people already have. The texts here are made up; the first two tests use real output."""

import json
import subprocess
from pathlib import Path

import pytest

from envaudit import load
from tests.command import envaudit, findings, report, write
from tests.environments import CONDA_MKL, IMAGES, Environment, python_in, uv

COLLECT_ENV = """Collecting environment information...
PyTorch version: 2.11.0+cu130
Is debug build: False
CUDA used to build PyTorch: 13.0

OS: Ubuntu 22.04.4 LTS (x86_64)
Python version: 3.10.12 (main, Jan  1 2025, 00:00:00) [GCC 11.4.0] (64-bit runtime)
Is CUDA available: False
GPU models and configuration:
GPU 0: Made-up GPU
GPU 1: Made-up GPU

Nvidia driver version: 535.104.05
Versions of relevant libraries:
[pip3] numpy==1.26.4
[conda] Could not collect
"""
LISTS = {
    "freeze": "ImageIO==2.31.1\n"
    "numpy @ file:///home/conda/feedstock_root/build_artifacts/numpy_1/work\n-e ./mine\n",
    "requirements": (
        "-c cons.txt\nimageio[ffmpeg] == 2.31.1 ; python_version > '3' and os_name == 'posix' \\\n"
        "  --hash=sha256:ab\nsix>=1  # any\n"
    ),
    "wheel": "imageio @ https://example.org/imageio-2.31.1-py3-none-any.whl#sha256=ab\n",
    "wheel's path": "C:\\My wheels\\imageio-2.31.1-py3-none-any.whl\n",
    "pip list without its heading": "attrs   23.1.0\nimageio 2.31.1\nnumpy   1.26.4\n",
    "pip list": (
        "Package Version Editable project location\n------- -------\n"
        "imageio 2.31.1\nmine    0.1     /home/me/mine\n"
    ),
    "pip list as JSON": '[{"name": "imageio", "version": "2.31.1"}]',
    "conda list": (
        "# packages in environment at /opt/x:\n# Name  Version  Build  Channel\n"
        "imageio 2.31.1 pyh24c5eb1_0 conda-forge\n"
    ),
    "conda list as JSON": '[\n {\n  "build_string": "pyh24c5eb1_0",\n  "name": "imageio",\n'
    '  "platform": "noarch",\n'
    '  "version": "2.31.1"\n },\n {\n  "build_s',
    "pixi list": "Name Version Build Size Kind Source\n"
    "imageio 2.31.1 pyh24c5eb1_0 283.2 KiB conda conda-forge\n",
    "uv.lock": 'version = 1\n\n[[package]]\nname = "imageio"\nversion = "2.31.1"\n'
    'source = { virtual = "." }\n',
    "conda export": "# platform: linux-64\nimageio=2.31.1=pypi_0\nblas=1.0=mkl\n",
    "explicit": "@EXPLICIT\nhttps://example.org/t/secret/conda-forge/noarch/imageio-2.31.1-pyh24c5eb1_0.conda#ab\n",
    "environment.yml": (
        "name: x\nchannels:\n- conda-forge\ndependencies:\n- python=3.9\n"
        "- imageio=2.9\n- pip:\n  - imageio==2.31.1\n- six\n"
    ),
    "poetry.lock": '[[package]]\nname = "imageio"\nfiles = []\nversion = "2.31.1"\n'
    "[package.extras]\na = []\n",
    "a tab and a comment": "six==1.16.0\nimageio==2.31.1\t# reads\n",
    "an option": "six==1.16.0\nimageio==2.31.1 --index-url https://example.org/simple\n",
    "grep": "$ pip list | grep im\nimageio    2.31.1\ntimm       1.0.20\n",
    "tabs": "Package\tVersion\nimageio\t2.31.1\n",
    "pylock": 'lock-version = "1.0"\n\n[[packages]]\nname = "imageio"\nversion = "2.31.1"\n'
    'wheels = [{ url = "htt',
}
AS_SAVED = {
    "plain": str.encode,
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "Notepad": lambda text: text.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "Markdown": lambda text: (
        f'### My environment\n\n```text\n{text}\n```\nWhy? It prints [{{"a": 1}}]\n'.encode()
    ),
    "web page": lambda text: text.replace(" ", "\xa0").encode(),
    "coloured": lambda text: "".join(
        f"\x1b[1;32m{line}\x1b[0m\n" for line in text.splitlines()
    ).encode(),
    "quoted": lambda text: "".join(f">     {line}\n" for line in text.splitlines()).encode(),
}


@pytest.mark.slow
def test_real_collect_env_and_conda_lists_agree_with_the_snapshot(captured):
    folder = CONDA_MKL.build()
    commands = [
        [python_in(folder), "-m", "torch.utils.collect_env"],
        ["micromamba", "list", "--prefix", folder],
        ["micromamba", "list", "--json", "--prefix", folder],
        ["micromamba", "env", "export", "--prefix", folder],
        ["micromamba", "env", "export", "--explicit", "--prefix", folder],
    ]
    for command in commands:
        Path("pasted.txt").write_bytes(subprocess.check_output(command))
        assert load("pasted.txt").packages["torch"].version == "2.13.0"
        result = report("diff", "pasted.txt", captured(CONDA_MKL), status=3)
        assert not findings(result, code="build") and not findings(
            result, code="version", subject="torch"
        )


def test_real_pip_output_agrees_with_the_snapshot(captured):
    environment = Environment(f"{IMAGES.pip} pip")
    for command in ("freeze", "list"):
        Path("pasted.txt").write_bytes(
            subprocess.check_output([python_in(environment.build()), "-m", "pip", command])
        )
        assert load("pasted.txt").packages["pillow"].version == "9.5.0"
        assert not findings(
            report("diff", "pasted.txt", captured(environment), status=3), code="version"
        )


@pytest.mark.parametrize("saved", AS_SAVED)
@pytest.mark.parametrize("form", LISTS)
def test_each_list_is_read_however_it_was_saved(form, saved):
    Path("list.txt").write_bytes(AS_SAVED[saved](LISTS[form]))
    assert load("list.txt").packages["imageio"].version == "2.31.1"
    assert load("list.txt") == load(write("clean.txt", LISTS[form]))


@pytest.mark.parametrize("saved", AS_SAVED)
def test_collect_env_is_enough_to_diagnose_an_old_driver(saved):
    Path("report.txt").write_bytes(AS_SAVED[saved](COLLECT_ENV))
    assert len(load("report.txt").nvidia.gpus) == 2
    assert findings(report("doctor", "report.txt", status=1), code="old-driver")


def test_what_a_cut_report_lacks_is_unknown():
    cut = write("cut.txt", COLLECT_ENV.partition("OS:")[0])
    assert [
        finding["code"]
        for finding in report(
            "diff",
            cut,
            write(
                "whole.txt", COLLECT_ENV.replace("False\nGPU", "True\nGPU").replace("535", "580")
            ),
            status=3,
        )["findings"]
    ] == []
    assert report("doctor", cut, status=3)["verdict"] == "unverified"


def test_two_environment_files_yield_a_known_change_and_a_build():
    a = write("a.yml", "dependencies:\n  - pytorch=2.4.1\n  - imageio=2.19\n")
    b = write("b.yml", "dependencies:\n  - pip:\n    - torch==2.4.1\n    - imageio==2.31.1\n")
    result = report("diff", a, b, status=3)
    assert any("1-bit" in finding["message"] for finding in findings(result, code="known-change"))
    assert findings(result, code="build", subject="torch", severity="warning")


def test_pixis_sizes_are_neither_builds_nor_channels():
    rows = "six 1.16.0 10.79 KiB pypi six-1.16.0-py2.py3-none-any.whl\n"
    packages = load(write("list.txt", LISTS["pixi list"] + rows)).packages
    assert [(each.installer, each.build, each.channel) for each in packages.values()] == [
        ("conda", "pyh24c5eb1_0", ""),
        ("pip", "", ""),
    ]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps([{"name": f"made-up-{number}", "version": "1.0"} for number in range(103)]),
        "".join(f"made-up-{number}==1.0\t# a comment\n" for number in range(103)),
        "".join(
            f"made-up-{number}==1.0 --index-url https://example.org/simple\n"
            for number in range(103)
        ),
        "".join(
            f'[[package]]\nname = "made-up-{n}"\noptional = false\nversion = "1.0"\n'
            for n in range(103)
        ),
        "".join(f"made-up-{number}\t1.0\n" for number in range(103)),
    ],
    ids=["JSON", "comments", "options", "TOML", "tabs"],
)
def test_a_diff_of_two_lists_shows_every_changed_package(text):
    newer = "".join(f"made-up-{number}==2.0\n" for number in range(103)) + "pyarrow==21.0.0"
    shown = envaudit("diff", write("a.txt", text), write("b.txt", newer), status=3).stdout
    assert shown.count("1.0 → 2.0") == 103 and "pyarrow: 21.0.0 is listed only in b" in shown


def test_real_locks_with_a_version_for_each_python_are_read(captured):
    pins = ["imageio==2.31.1; python_version < '3.12'", "imageio==2.37.0; python_version >= '3.12'"]
    project = '[project]\nname = "mine"\nversion = "1"\nrequires-python = ">=3.11"\n'
    project += f"dependencies = {json.dumps(pins)}"
    write("pyproject.toml", project)
    uv(
        "export",
        "--no-hashes",
        "--no-emit-package",
        "numpy",
        "--no-emit-package",
        "pillow",
        "-o",
        "export.txt",
    )
    for path in ("export.txt", "uv.lock"):
        fitting = report("diff", path, captured(IMAGES), status=3)
        assert not findings(fitting, subject="imageio", code="version") and not findings(
            fitting, code="ambiguous"
        )
        assert (
            "2.31.1 or 2.37.0 → 2.19.5"
            in envaudit("diff", path, write("old.txt", "imageio==2.19.5")).stdout
        )


def test_a_pin_that_cannot_be_read_is_named():
    shown = envaudit(
        "doctor", write("list.txt", "six==1.16.0\npytz==2013d\nimageio==2.31.1 ; sys ="), status=3
    ).stdout
    assert "imageio cannot be read" in shown and "pytz" not in shown


def test_a_package_pinned_twice_is_not_guessed():
    twice = write("twice.txt", "imageio==2.25.0\nsix==1.16\nimageio==2.31.1\n")
    assert "2.25.0 and as 2.31.1" in envaudit("doctor", twice, status=3).stdout
    assert not findings(
        report("diff", twice, write("once.txt", "imageio==2.25.0\nsix==1.16.0\n")), code="version"
    )


@pytest.mark.parametrize("text", ["a==1\n" * 200_001, "a" * (9 << 20)], ids=["lines", "bytes"])
def test_a_text_past_the_limits_is_refused(text):
    assert (
        "limit of 8 MiB or 200000 lines"
        in envaudit("doctor", write("long.txt", text), status=2).stderr
    )
