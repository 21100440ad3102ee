"""A quick subset of the recall benchmark."""

import pytest

from benchmarks.recall import pairs, score

QUICK = pairs(
    "pandas==2.0.0",
    "pyarrow",
    "pillow==10.3.0",
    "numpy==2.0.0",
    "tokenizers==0.14.0",
    "headless==4.12",
    "numpy==1.26.3",
    "pillow==10.0.0",
)


@pytest.mark.slow
@pytest.mark.parametrize("pair", QUICK, ids=lambda pair: pair.sides[1])
def test_changes_are_named_and_controls_are_quiet(pair):
    assert {outcome for _, outcome, _ in score(pair, deep=False)} in ({"named"}, {"quiet"})
