"""Healthy machines of other kinds agree: Arm and Windows under emulation, and other CPUs."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from tests.command import EXAMPLES, envaudit, findings, read, report, suspects, write
from tests.emulated import Arm, Windows
from tests.environments import BASE, IMAGES
from tests.marks import slow

# Every kind of result that is left to the platform, and a sample of the rest.
GLOBS = """
    numpy imageio pillow python scipy.ndimage scipy.sparse torch.model torch.tie_order
    torch.activation torch.autocast torch.random torch.precision
"""
SOME = [f"--only={glob}" for glob in GLOBS.split()]
OLD_NUMPY = "numpy==1.26.4"


def advice_in(text):
    return " ".join(re.findall(r"^ +(?:next|prove it|if that matters to you): (.*)", text, re.M))


@pytest.mark.parametrize(
    ("machine", "difference", "remedy"),
    [
        slow(Arm(), "ties come in another order", "stable sort"),
        slow(Windows(), "ties come in another order", "explicit dtype"),
        (Windows(OLD_NUMPY), "int64 → int32", "explicit dtype"),
    ],
    ids=["Arm", "Windows", "Windows with numpy 1"],
)
def test_a_healthy_platform_passes_calmly(captured, machine, difference, remedy):
    pair = captured(machine.natively(), *SOME), captured(machine, *SOME)
    differences = findings(report("diff", *pair, status=0), code="drift")
    assert differences and {suspects(each)[0] for each in differences} == {"platform"}
    text = envaudit("diff", *pair, status=0).stdout
    assert "warning" not in text and remedy in advice_in(text)
    verbose = envaudit("diff", *pair, "-v", status=0).stdout
    assert not re.search(r"make \S+ the same|bisect|libgomp|KMP", advice_in(verbose))
    assert difference in verbose
    report("doctor", pair[1], status=0)


@pytest.mark.slow
def test_one_lock_passes_on_x86_and_on_arm():
    arm = Arm(OLD_NUMPY)
    targets = [("--python", machine.build()) for machine in (arm.natively(), arm)]
    envaudit("lock", *targets[0], status=0)
    report("check", *targets[1], status=3)
    envaudit("snapshot", "--deep", *targets[1], "-o", "arm.json", status=0)
    envaudit("lock", "arm.json", status=0)
    for target in targets:
        assert report("check", *target, status=0)["counts"]["identical"] > 150


def test_real_drift_still_fails_across_platforms(captured):
    result = report("diff", captured(IMAGES), EXAMPLES / "windows-emulated.json", status=1)
    assert suspects(result["findings"][0])[0] in ("numpy", "pillow", "imageio")


SCRIPT = """
import multiprocessing, os, numpy as np
def doubled(number): return np.float64(number) * 2
if __name__ == "__main__":
    scale = float(open(os.environ["SCALE"]).read())
    with multiprocessing.Pool(2) as pool: print(sum(pool.map(doubled, range(4))))
    np.savetxt("out.txt", np.linspace(0, 1, 5) * scale)
    print(np.loadtxt(os.path.abspath("out.txt")).sum(), os.path.abspath("out.txt"))
"""


def test_envaudit_itself_traces_on_windows(tmp_path, monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)  # which is one for Linux
    machine = Windows(OLD_NUMPY)
    command = machine.with_envaudit(tmp_path / "tool")

    def on_windows(*words, status):
        done = subprocess.run([*command, *words], input=b"", capture_output=True)
        assert done.returncode == status, done.stderr.decode() + done.stdout.decode()
        return done.stdout.decode()

    write("script.py", SCRIPT)
    with pytest.MonkeyPatch.context() as patch:
        for name in ("2", "3"):
            patch.setenv("SCALE", str(write(f"scale{name}.txt", name)))
            on_windows("record", "-o", f"windows{name}.json", "script.py", status=0)
        target = ("--python", machine.natively().build())
        envaudit("record", *target, "-o", "linux3.json", "script.py", status=0)
    output = on_windows("diff", "windows2.json", "windows3.json", "--format=json", status=1)
    (error,) = findings(json.loads(output), severity="error")
    assert error["subject"] == "script.py:5" and error["line"]["text"].startswith("scale =")
    assert report("diff", "linux3.json", "windows3.json", status=0)["counts"]["recorded"] > 8


def test_a_crash_on_windows_is_told_in_words():
    write("checks.py", "import faulthandler\ndef crashes(): faulthandler._read_null()")
    options = (
        "--python",
        Windows(OLD_NUMPY).build(),
        "--only=python.sum",
        "--probe=checks:crashes",
    )
    envaudit("snapshot", *options, "-o", "a.json", status=0)
    assert "an access violation" in report("doctor", "a.json", status=1)["findings"][0]["message"]


def test_two_cpus_get_one_line(captured):
    """The second is this machine with its kernels capped, and a made-up CPU to match."""
    only = (
        "--deep",
        "--only=torch.activation",
        "--only=torch.autocast",
        "--only=numpy.argsort_ties",
    )
    first = read(captured(BASE, *only))
    capped = {"ATEN_CPU_CAPABILITY": "default", "ONEDNN_MAX_CPU_ISA": "SSE41"}
    second = read(captured(BASE, *only, NPY_ENABLE_CPU_FEATURES="X86_V2", **capped))
    second["settings"] = first.get("settings", {}) | {"OPENBLAS_CORETYPE": "Nehalem"}
    second["system"]["instruction_sets"] = ["sse4_2"]
    pair = write("made-up-a.json", first), write("made-up-b.json", second)
    text = envaudit("diff", *pair, status=0, env={"COLUMNS": "200"}).stdout
    _, hardware, remedy, _ = filter(None, text.splitlines())
    assert "stable sort" in remedy
    assert re.match(r"note: \d+ results? depends? on the hardware \(AVX\S+ → SSE4.2\)", hardware)
    assert "OPENBLAS" not in str([each["suspects"] for each in report("diff", *pair)["findings"]])


def test_a_macs_lock_is_exported_on_linux(tmp_path):
    """The lock is made up, and the wheel is a real one that needs macOS 14."""
    torch = {"version": "2.13.0", "installer": "pip", "build": "cp311-cp311-macosx_14_0_arm64"}
    part = {"envaudit": 2, "depth": "lock", "system": {"os": "Darwin", "machine": "arm64"}}
    part |= {"python": {"version": "3.11.9"}, "packages": {"torch": torch}}
    write(
        "envaudit.lock", {"envaudit": 2, "pinned_by": "lock", "platforms": {"Darwin arm64": part}}
    )
    envaudit("export", "--format=pylock", "-o", "pylock.toml", status=0)
    assert "macosx_14_0_arm64.whl" in Path("pylock.toml").read_text()
