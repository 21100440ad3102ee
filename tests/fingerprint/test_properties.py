"""Seeded property tests, and fuzzing of the parsers written here."""

import contextlib
import itertools
import math
import random

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import envaudit
from envaudit.compare.summaries import compare
from envaudit.fingerprint import Summary, encode, from_record
from envaudit.fingerprint.files import parse
from envaudit.gate.policy import load_policy
from envaudit.report import FORMATS, render
from envaudit.values import private, public
from envaudit.values.distance import l2_gap
from envaudit.values.seals import Key
from tests.command import EXAMPLES, ROOT, write

from .test_pasted import COLLECT_ENV, LISTS

pytestmark = pytest.mark.logic
quick = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=list(HealthCheck),
)
leaves = st.one_of(
    st.lists(st.floats(), max_size=50),
    st.lists(st.integers(-(2**70), 2**70), max_size=50),
    st.text(),
    st.floats(),
    st.none(),
)
results = st.recursive(
    leaves,
    lambda inner: st.dictionaries(st.text("abc", min_size=1), inner, max_size=3),
    max_leaves=4,
)


def shown(result):
    return {name: public.summarise(part) for name, part in public.contents(result).items()}


def sealed(result):
    return private.summarise(result, Key(b"made up"))


def made_up_fingerprint(result, summarise=shown):
    fields = {"where": "made.up", "call": "f()", "library": "made", "values": summarise(result)}
    return from_record({"depth": "default", "results": {"cpu": {"made.up": fields}}})


def summary_of(numbers):
    return msgspec.convert(shown(numbers)[""], Summary)


@quick
@given(results, st.sampled_from([shown, sealed]))
def test_a_fingerprint_equals_itself_after_saving_and_loading(result, summary):
    fingerprint = made_up_fingerprint(result, summary)
    again = parse(encode(fingerprint).decode(), "made up")
    assert again == fingerprint and envaudit.diff(fingerprint, again).verdict == "identical"


def outcomes(report):
    return sorted(
        (finding.code, finding.severity, finding.subject, finding.gap or 0)
        for finding in report.findings
    )


@quick
@given(results, results, st.sampled_from([shown, sealed]))
def test_swapping_made_up_sides_mirrors_the_findings(first, second, summary):
    a, b = made_up_fingerprint(first, summary), made_up_fingerprint(second, summary)
    assert outcomes(envaudit.diff(a, b)) == outcomes(envaudit.diff(b, a))


def test_swapping_real_sides_mirrors_the_findings():
    for a, b in itertools.combinations(sorted(EXAMPLES.glob("*.json")), 2):
        assert outcomes(envaudit.diff(a, b)) == outcomes(envaudit.diff(b, a))


def test_projections_estimate_a_gap_within_a_factor_of_two():
    generator = random.Random(0)
    ratios = []
    for trial in range(900):
        before = [generator.gauss(trial % 2, 1) for _ in range(generator.randint(33, 600))]
        after, (i, j) = list(before), generator.sample(range(len(before)), 2)
        if trial % 3 == 0:
            after[i] += 1
        elif trial % 3 == 1:
            after[i], after[j] = after[j], after[i]
        else:
            after = [value + generator.gauss(0, 1e-3) for value in before]
        ratios.append(
            compare(summary_of(before), summary_of(after), math.inf).gap / l2_gap(before, after)
        )
    assert sum(0.5 <= ratio <= 2 for ratio in ratios) >= 0.99 * len(ratios) and min(ratios) > 0.25


def mutated(texts):
    """Real texts with pieces cut out, repeated, or replaced by what parsers care about."""
    insertions = st.sampled_from(
        [*'"[]{}:=*#@-\n\\ ', "1e999", "-1", "null", "\x1b[2J", "9" * 400]
    ) | st.text(max_size=4)

    @st.composite
    def mutate(draw):
        text = draw(st.sampled_from(texts))
        for _ in range(draw(st.integers(1, 4))):
            start = draw(st.integers(0, len(text)))
            text = text[:start] + draw(insertions) + text[start + draw(st.integers(0, 6)) :]
        return text

    return mutate()


SEALED_FINGERPRINT = encode(made_up_fingerprint([[50.5] * 40, 0.5, "text"], sealed)).decode()
FORMAT_1 = (ROOT / "tests" / "formats" / "1" / "user-base.json").read_text()
SMALL_FINGERPRINT = encode(
    made_up_fingerprint({"a": [0.5] * 40, "b": [1, 2], "c": "text", "d": [math.nan]})
).decode()


@settings(quick, max_examples=500)
@given(
    mutated([COLLECT_ENV, *LISTS.values(), SMALL_FINGERPRINT, SEALED_FINGERPRINT, FORMAT_1]),
    st.sampled_from(FORMATS),
)
def test_any_text_is_refused_or_can_be_compared_and_shown(text, format):
    with contextlib.suppress(envaudit.InputError):
        fingerprint = parse(text, "fuzz")
        for other in (SMALL_FINGERPRINT, SEALED_FINGERPRINT, FORMAT_1, COLLECT_ENV):
            assert "\x1b" not in render(
                envaudit.diff(fingerprint, parse(other, "other")), format, verbose=True
            )


POLICY = (
    "probes: [a:b]\nseverities: {build: note}\nversions: {numpy: '>=1'}\ndevices: [cuda]\n"
    "tolerances: {float32: 1e-4}\nwaivers:\n- {reason: r, differences: [ab], expires: 2030-01-01}\n"
)


@settings(quick, max_examples=400)
@given(mutated([POLICY]))
def test_any_policy_is_refused_or_valid(text):
    with contextlib.suppress(envaudit.InputError):
        assert all(
            0 <= limit <= 1 for limit in load_policy(write("fuzz.yaml", text)).tolerances.values()
        )
