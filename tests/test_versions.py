import pytest

from envaudit import versions

pytestmark = pytest.mark.logic


@pytest.mark.parametrize(
    ("a", "b", "differ"),
    [
        ("0.6", "0.6.0", False),
        ("2.13.0+cpu", "2.13.0", False),
        ("3.8.*", "3.8.19", False),
        ("", "1", False),
        ("2013d", "2013d", False),
        ("2.10", "2.1", True),
        ("3.8.*", "3.9.1", True),
        ("2.0.0rc1", "2.0.0", True),
        ("2013d", "2013e", True),
    ],
)
def test_whether_two_versions_differ(a, b, differ):
    assert versions.differ(a, b) == versions.differ(b, a) == differ
