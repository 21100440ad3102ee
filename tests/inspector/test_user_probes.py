"""Users' own functions: compared like any probe, but never stored."""

from pathlib import Path

import pytest

from tests.command import envaudit, findings, read, report, suspects, write
from tests.environments import IMAGES, Environment, python_in

CHECKS = """
import os
import numpy as np

FACTOR = float(os.environ.get("FACTOR", 1))

def scalar(): return 0.7310585 * FACTOR
def small(): return {"patient name": np.array([12.25, -7.5, 3.125], "float32") * np.float32(FACTOR)}
def large(): return [np.sin(np.arange(500.0)) * FACTOR]
def labels(): return np.array([3, 1, 4]) * round(FACTOR ** 500)
def text(): return "confidential" + str(round(FACTOR, 4))
def failing(): raise ValueError("confidential")
"""
NAMES = ("scalar", "small", "large", "labels", "text")


def measure(name, *functions, environment=IMAGES, **variables):
    probes = [word for function in functions for word in ("--probe", f"mine.checks:{function}")]
    envaudit(
        "snapshot",
        "--python",
        environment.build(),
        "--only",
        "python.sum",
        *probes,
        "-o",
        name,
        env=variables,
        status=0,
    )
    return name


@pytest.fixture(autouse=True)
def project():
    write("mine/checks.py", CHECKS)


def test_drift_is_told_from_rounding_at_every_size():
    base = measure("base.json", *NAMES)
    assert report("diff", base, measure("same.json", *NAMES), status=0)["verdict"] == "identical"
    assert (
        report("diff", base, measure("rounded.json", *NAMES, FACTOR="1.0000003"), status=0)[
            "counts"
        ]["rounding"]
        == 3
    )
    drifts = findings(
        report("diff", base, measure("drifted.json", *NAMES, FACTOR="1.001"), status=1),
        code="drift",
    )
    assert {finding["subject"] for finding in drifts} == {
        f"user.mine.checks:{name}" for name in NAMES
    }


def test_no_value_key_or_message_is_stored():
    text = Path(measure("private.json", *NAMES, "failing")).read_text()
    assert not [
        leak
        for leak in ("confidential", "patient", "0.731", "12.25", "3.125", "3,1,4")
        if leak in text
    ]
    assert "ValueError" in text


def test_a_probe_that_fails_on_both_sides_does_not_pass():
    report("diff", measure("a.json", "failing"), measure("b.json", "failing"), status=3)
    report("diff", measure("a.json", "misspelt"), measure("b.json", "misspelt"), status=3)


def test_the_suspect_is_a_package_that_the_probe_used():
    write(
        "mine/checks.py",
        "import numpy as np\ndef promoted(): return np.ones(3, 'float32') / np.sqrt(2)",
    )
    pair = (
        measure(f"{numpy}.json", "promoted", environment=Environment(f"numpy=={numpy} six=={six}"))
        for numpy, six in (("1.26.4", "1.16.0"), ("2.0.0", "1.17.0"))
    )
    (drift,) = findings(report("diff", *pair, status=1), code="drift")
    assert suspects(drift) == ["numpy"]


def test_probes_can_be_listed_in_the_configuration():
    write("envaudit.yaml", "probes:\n  - mine.checks:small\n")
    assert "user.mine.checks:small" in read(measure("listed.json"))["results"]["cpu"]


def test_small_values_compare_only_under_the_same_code_and_key():
    base = measure("base.json", "scalar", "large")
    write("mine/checks.py", "# a new first line\n" + CHECKS.replace("\n", "\r\n"))
    assert report("diff", base, measure("moved.json", "scalar", "large"))["verdict"] == "identical"
    keyed = measure("keyed.json", "scalar", "large", ENVAUDIT_KEY="sesame")
    write("mine/checks.py", CHECKS.replace(" * FACTOR", " * FACTOR * 1"))
    for other in (keyed, measure("edited.json", "scalar", "large")):
        result = report("diff", base, other, status=3)
        (doubt,) = findings(result, code="not-measured")
        assert doubt["call"] == "mine.checks:scalar()" and "the code differs" in doubt["message"]
    assert "sesame" not in Path(keyed).read_text()


def test_the_key_reaches_a_target_that_has_other_variables():
    write("envaudit.yaml", "probes: [mine.checks:scalar]")
    options = ["--python", python_in(IMAGES.build()), "--only", "python.sum"]
    for name, via in (("here.json", "env"), ("there.json", "env -u ENVAUDIT_KEY")):
        envaudit("snapshot", *options, "--via", via, "-o", name, env={"ENVAUDIT_KEY": "sesame"})
    report("diff", "here.json", "there.json", status=0)
