import pytest


def slow(*values):
    """Mark one case of a parametrised test as slow."""
    return pytest.param(*values, marks=pytest.mark.slow)
