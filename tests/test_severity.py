import pytest

from envaudit.findings import Finding, unverified, verdict_of
from envaudit.severity import severity_of

pytestmark = pytest.mark.logic


@pytest.mark.parametrize(
    ("code", "circumstances", "asked", "expected"),
    [
        ("drift", (), None, "error"),
        ("drift", ("left to the hardware",), None, "warning"),
        ("wrong-result", ("on both sides",), None, "warning"),
        ("wrong-result", ("on both sides", "locked"), None, "error"),
        ("unrepeatable", ("in torch", "on both sides", "as locked"), None, "error"),
        ("shadowed", ("in a probed library", "judged by its results"), None, "warning"),
        ("shadowed", ("in a probed library", "judged by its results", "locked"), None, "error"),
        ("version", ("locked",), "warning", "warning"),
        ("rounding", (), "error", "error"),
        ("precision", ("the library's default",), "error", "note"),
    ],
)
def test_which_rule_wins(code, circumstances, asked, expected):
    assert severity_of(code, circumstances, asked) == expected
    assert severity_of(code, circumstances, asked, is_waived=True) == "note"


def test_doubt_keeps_a_report_from_passing_and_an_error_outranks_it():
    doubt, error = unverified("numpy", "not run"), Finding("drift", "numpy.sum", "differs")
    verdicts = [verdict_of(found, "fail", "pass") for found in ([], [doubt], [doubt, error])]
    assert verdicts == ["pass", "unverified", "fail"]
