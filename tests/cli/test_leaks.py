"""What people commit or attach to a bug report holds no secret, and nobody's name."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.command import envaudit, read, report, write
from tests.environments import BARE, IMAGES, Environment, python_in, uv
from tests.made_up_wheels import made_up_wheel, serving

ALICE = {"USER": "alice", "LOGNAME": "alice"}


@pytest.fixture
def wheel(tmp_path):
    """That of a made-up package, which is all that envaudit.lock holds."""
    path = made_up_wheel(tmp_path / "wheels", "made_up", 1)
    uv("pip", "install", "--python", BARE.create(tmp_path / "locked"), path)
    envaudit("lock", "--python", "locked", status=0)
    return path


@pytest.mark.parametrize("format", ["pylock", "requirements"])
@pytest.mark.parametrize(
    ("index", "query"),
    [
        ("http://me@example.org:hunter2@{}/simple", ""),
        ("http://{}/hunter2/team/simple", ""),
        ("http://{}/simple", "?Expires=1&Signature=hunter2%2Fx"),
    ],
    ids=["password", "path", "signed link"],
)
def test_an_export_holds_no_token(wheel, format, index, query):
    with serving(wheel, query) as host:
        done = envaudit("export", "--format", format, "--index-url", index.format(host), status=0)
    assert "hunter2" not in done.stdout + done.stderr and "example.org" not in done.stdout
    assert host in done.stdout and "sha256" in done.stdout
    assert ("--keep-paths" in done.stderr) == ("team" in index)


def test_a_token_from_a_variable_is_in_no_export_and_no_restored_environment(wheel):
    with serving(wheel, "?Signature=hunter2") as host:
        variables = {"PIP_EXTRA_INDEX_URL": f"http://{host}/hunter2/simple"}
        assert (
            "hunter2"
            not in envaudit("export", "--format", "pylock", env=variables, status=0).stdout
        )
        envaudit("restore", "restored", env=variables, status=0)
    assert not [path for path in Path("restored").rglob("*.toml") if "hunter2" in path.read_text()]


def test_a_path_that_is_no_secret_can_be_kept(wheel, tmp_path):
    with serving(wheel) as host:
        options = [
            "--index-url",
            f"http://me:hunter2@{host}/team/simple",
            "--keep-paths",
            "-o",
            "pylock.toml",
        ]
        envaudit("export", "--format", "pylock", *options, status=0)
        uv("pip", "sync", "--python", BARE.create(tmp_path / "env"), "pylock.toml")
    assert (
        "/team/" in Path("pylock.toml").read_text()
        and "hunter2" not in Path("pylock.toml").read_text()
    )


def test_an_installers_error_holds_no_token(wheel):
    with serving(wheel) as host:
        pass
    index = f"http://me@example.org:hunter2@{host}/hunter2/simple"
    done = envaudit(
        "export", "--format", "pylock", "--index-url", index, env={"UV_HTTP_RETRIES": 0}, status=3
    )
    assert host in done.stderr and "hunter2" not in done.stderr


@pytest.mark.parametrize("folder", ["wheels", "my wheels"])
def test_a_folder_of_wheels_is_exported_as_seen_from_the_file(wheel, tmp_path, folder):
    wheel.parent.rename(folder)
    write("index/index.html", "")
    write("out/.keep", "")
    variables = {"UV_DEFAULT_INDEX": (tmp_path / "index").as_uri()}
    for format, name in (("pylock", "out/pylock.toml"), ("requirements", "out/requirements.txt")):
        envaudit(
            "export",
            "--format",
            format,
            "--find-links",
            f"{folder}/",
            "-o",
            name,
            env=variables,
            status=0,
        )
        assert (
            f"../{folder}" in Path(name).read_text() and tmp_path.name not in Path(name).read_text()
        )
    uv("pip", "sync", "--python", BARE.create(tmp_path / "by-uv"), "out/pylock.toml")
    pip = [python_in(Environment("pip").create(tmp_path / "by-pip")), "-m", "pip"]
    subprocess.run(
        [*pip, "install", "--quiet", "--no-index", "-r", "out/requirements.txt"], check=True
    )


@pytest.mark.parametrize("format", ["pylock", "requirements"])
def test_a_folder_outside_the_project_is_not_named(wheel, tmp_path, monkeypatch, format):
    made_up_wheel("bob/wheels", "made_up", 1)
    write("index/index.html", "")
    monkeypatch.chdir(write("project/.keep", "").parent)
    options = ["--lock", "../envaudit.lock", "--find-links", tmp_path / "bob" / "wheels"]
    variables = {"UV_DEFAULT_INDEX": (tmp_path / "index").as_uri()}
    assert (
        "bob"
        not in envaudit("export", "--format", format, *options, env=variables, status=0).stdout
    )


def test_a_failed_collection_stores_the_kind_of_failure_alone():
    words = (
        "bob@gpu1.example.org (192.0.2.7, 2001:db8::7) via bastion: Permission denied (publickey)."
    )
    write("refuses.py", f"raise SystemExit({words!r})")
    done = envaudit(
        "collect", "fleet", "--hosts", "gpu1", "--via", f"{sys.executable} refuses.py", status=3
    )
    assert words in done.stderr and read("fleet/gpu1.json")["failure"] == "permission denied"


@pytest.mark.parametrize(
    "command", [["alice/train.py"], ["runs/Alice2024/alice_train.py"], ["-m", "alice.train"]]
)
def test_a_recording_holds_no_name_from_the_scripts_path(command):
    write(
        command[0] if len(command) == 1 else "alice/train.py", "import numpy; numpy.loadtxt(['1'])"
    )
    envaudit("record", "--python", IMAGES.build(), "-o", "run.json", *command, env=ALICE, status=0)
    assert (
        "alice" not in Path("run.json").read_text().lower()
        and "train" in read("run.json")["recording"]["script"]
    )


def test_a_bisection_finds_a_script_whose_path_holds_a_name():
    older = Environment("numpy==1.26.4 pillow==9.5.0 imageio==2.27.0")
    script = "import imageio, PIL.Image\nPIL.Image.new('1', (16, 16), 1).save('a.png')\n"
    script += "imageio.imread('a.png')"
    write("alice/train.py", script)
    for name, environment in (("good", older), ("bad", IMAGES)):
        envaudit(
            "record",
            "--python",
            environment.build(),
            "-o",
            f"{name}.json",
            "alice/train.py",
            env=ALICE,
            status=0,
        )
    done = envaudit(
        "bisect", "good.json", "bad.json", "--python", IMAGES.build(), input="n\n", status=2
    )
    assert "each trial runs alice/train.py" in done.stderr


@pytest.mark.parametrize(
    "message",
    [
        "cannot read /data/Acme (merger)/plans/x.cfg",
        "cannot read '/data/Acme, merger/plans': try again",
        "cannot read /data/Acme's merger plans",
        "cannot read C:\\Users\\Acme (merger)\\plans",
        "cannot read 'Acme merger/plans.cfg'",
        "cannot reach acme@merger.example.org at 192.0.2.7 or 2001:db8::7",
    ],
)
def test_an_error_keeps_nothing_of_a_path_or_an_address(tmp_path, message):
    write("hook/yaml.py", f"raise OSError({message!r})")
    variables = {"PYTHONPATH": tmp_path / "hook"}
    envaudit(
        "snapshot",
        "--python",
        BARE.build(),
        "--only",
        "yaml",
        "-o",
        "out.json",
        env=variables,
        status=0,
    )
    reason = read("out.json")["results"]["cpu"]["yaml.import"]["reason"]
    assert reason.startswith("cannot rea")
    assert not [
        word for word in ("acme", "merger", "plans", "192", "db8") if word in reason.lower()
    ]


def test_what_only_looks_like_a_path_or_an_address_is_kept(tmp_path):
    message = "CUDA-capable device(s) is/are busy in at::cuda::init at 12:30:45"
    write("hook/yaml.py", f"raise OSError({message!r})")
    variables = {"PYTHONPATH": tmp_path / "hook", "CUBLAS_WORKSPACE_CONFIG": ":4096:8"}
    envaudit(
        "snapshot",
        "--python",
        BARE.build(),
        "--only",
        "yaml",
        "-o",
        "out.json",
        env=variables,
        status=0,
    )
    assert read("out.json")["results"]["cpu"]["yaml.import"]["reason"] == message
    assert read("out.json")["settings"]["CUBLAS_WORKSPACE_CONFIG"] == ":4096:8"


def test_an_error_keeps_the_library_that_it_is_about(tmp_path):
    write(
        "hook/yaml.py",
        "raise ImportError('/data/Acme (merger)/libtorch.so.2: undefined symbol: ncclInit')",
    )
    variables = {"PYTHONPATH": tmp_path / "hook"}
    envaudit(
        "snapshot",
        "--python",
        BARE.build(),
        "--only",
        "yaml",
        "-o",
        "out.json",
        env=variables,
        status=0,
    )
    (crash,) = report("doctor", "out.json", status=1)["findings"]
    assert crash["message"].endswith(
        "ImportError: <path>: libtorch.so.2: undefined symbol: ncclInit"
    )
