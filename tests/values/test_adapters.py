"""Every adapter, on the real libraries."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.command import ROOT
from tests.environments import EVERY_KIND_OF_VALUE, python_in

from .comparing import outcome_of_summaries


def lines_of(*arguments):
    command = [python_in(EVERY_KIND_OF_VALUE.build()), *arguments]
    output = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(ROOT)})
    return list(map(json.loads, output.splitlines()))


def summaries_of(*expressions):
    code = (
        "import json, numpy as np, pandas as pd, polars as pl, torch, PIL.Image\n"
        "from envaudit.values import private, seals\n"
        "x = np.random.default_rng(0).normal(size=700_000).astype('float32') * 50\n"
        "x[[3, 400_000]] = np.nan, -np.inf\n"
    )
    for expression in expressions:
        code += f"print(json.dumps(private.summarise({expression}, seals.NO_KEY)))\n"
    return lines_of("-c", code)


@pytest.mark.parametrize("seed", os.environ.get("ENVAUDIT_TEST_SEEDS", "0").split())
def test_one_changed_element_anywhere_is_seen_and_rounding_is_not(seed):
    cases, wrong = lines_of(Path(__file__).with_name("every_adapter.py"), seed), []
    for case, variants in cases:
        original = variants.pop("original")
        for name, variant in variants.items():
            outcome = outcome_of_summaries(original, variant)
            if outcome not in (("identical", "rounding") if name == "rounded" else ("drift",)):
                wrong.append((case, name, outcome))
    assert len(cases) > 600 and wrong == []


def test_the_same_numbers_have_one_digest_in_any_library_and_layout():
    summaries = summaries_of(
        "x",
        "torch.from_numpy(x)",
        "np.asfortranarray(x.reshape(7, -1))",
        "torch.from_numpy(x.reshape(-1, 7)).t().contiguous().t()",
        "pl.Series(x)",
    )
    seals = [summary[""][4][0] for summary in summaries]
    assert len({(digest, places) for _, digest, places, *_ in seals}) == 1
    assert max(seal[3] for seal in seals) - min(seal[3] for seal in seals) < 1e-8


def test_what_holds_no_values_yet_is_unread_and_stays_unused():
    meta, lazy, chunked = summaries_of(
        "torch.ones(3, device='meta')",
        "pl.DataFrame({'a': [1]}).lazy()",
        "pd.read_csv(__import__('io').StringIO('a\\n1'), chunksize=1)",
    )
    for summaries in (meta, lazy, chunked):
        assert outcome_of_summaries(summaries, summaries) == "unmeasured"


def test_labels_are_data_too():
    palette = "(lambda image: image.putpalette([{}, 0, 0]) or image)(PIL.Image.new('P', (2, 2)))"
    pairs = [
        ("pd.Series([1, 2], ['a', 'b'])", "pd.Series([1, 2], ['b', 'a'])"),
        ("pd.DataFrame({'a': [1]})", "pd.DataFrame({'b': [1]})"),
        ("np.ma.array([1, 999999], mask=[0, 0])", "np.ma.array([1, 999999], mask=[0, 1])"),
        (palette.format(1), palette.format(2)),
    ]
    summaries = summaries_of(*(side for pair in pairs for side in pair))
    assert set(map(outcome_of_summaries, summaries[::2], summaries[1::2])) == {"drift"}
