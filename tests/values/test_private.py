"""Summaries of the user's data, on made-up Python values."""

import collections
import dataclasses
import datetime
import decimal
import enum
import json
import math
import random
import threading

import pytest

from envaudit.compare.results import compare_results
from envaudit.values import private
from envaudit.values.seals import Key, unpacked

from .comparing import KEY, observation, outcome

pytestmark = pytest.mark.logic
OTHER_KEY = Key(b"other code")


def noise(count, seed=0):
    generator = random.Random(seed)
    return [generator.gauss(0, 1) for _ in range(count)]


@dataclasses.dataclass
class Result:
    scores: list


class Plain:
    def __init__(self, value):
        self.value = value


class Scores(dict):
    def __init__(self, threshold):
        super().__init__(first=0.5)
        self.threshold = threshold


class Colour(enum.Enum):
    RED, BLUE = 1, 2


@pytest.mark.parametrize(
    ("make", "other"),
    [
        (lambda: Plain(1), Plain(2)),
        (lambda: Result([0.5] * 2000), Result([0.5] * 1000 + [0.75] + [0.5] * 999)),
        (lambda: {"a": 1}, {"b": 1}),
        (lambda: Scores(0.5), Scores(0.75)),
        (lambda: slice(1, 2), slice(1, 3)),
        (lambda: {"a", "b"}, {"a", "c"}),
        (lambda: Colour.RED, Colour.BLUE),
        (lambda: decimal.Decimal("0.1"), decimal.Decimal("0.2")),
        (lambda: datetime.date(2020, 1, 1), datetime.date(2020, 1, 2)),
        (lambda: 1 + 2j, 1 - 2j),
        (lambda: 2**80, 2**80 + 1),
        (lambda: [2**80] * 600, [2**80] * 599 + [2**80 + 1]),
        (lambda: [1e308] * 600, [1e308] * 599 + [-1e308]),
        (lambda: 1e-300, 2e-300),
        (lambda: 0.0, 1e-30),
        (lambda: [math.nan, 1.0], [1.0, math.nan]),
        (lambda: [math.inf], [-math.inf]),
        (list, [0]),
        (lambda: math.sin, math.cos),
        (lambda: collections.namedtuple("Point", "x y")(1, 0.5), (1, 0.75)),
    ],
)
def test_a_value_equals_a_copy_and_no_other(make, other):
    assert (outcome(make(), make()), outcome(make(), other)) == ("identical", "drift")


@pytest.mark.parametrize(
    "make", [object, threading.Lock, lambda: iter([1]), lambda: lambda: 1, lambda: Plain(object())]
)
def test_what_no_adapter_reads_equals_nothing(make):
    value = make()
    assert outcome(value, value) == "unmeasured"


def test_looking_runs_no_code_of_the_object_and_uses_nothing_up():
    class Touchy(Plain):
        def __getattribute__(self, name):
            raise AssertionError(name)

        def __repr__(self):
            raise AssertionError

    numbers = (number for number in range(3))
    assert outcome([Touchy(1), numbers], [Touchy(2), numbers]) == "drift"
    assert list(numbers) == [0, 1, 2]


def test_a_value_may_hold_itself():
    def ring(last):
        nodes = [Plain(number) for number in (*range(12), last)]
        for node in nodes:
            node.neighbours = [other for other in nodes if other is not node]
        return nodes[0]

    looped = [0.5]
    looped.append(looped)
    assert outcome(looped, looped) == "identical"
    assert (outcome(ring(0), ring(0)), outcome(ring(0), ring(1))) == ("identical", "drift")


def test_a_part_that_is_not_read_hides_no_drift_in_another():
    assert outcome([object(), 1.0], [object(), 2.0]) == "drift"


@pytest.mark.parametrize("changed", [0.75, math.nan, "text", 1])
def test_parts_past_the_limit_are_summarised_together(changed):
    rows = [{"score": 0.5, "name": "a"} for _ in range(900)]
    others = [*rows[:800], {"score": changed, "name": "a"}, *rows[801:]]
    assert len(private.summarise(rows, KEY)) < private.MOST_PARTS + 5
    assert (outcome(rows, rows), outcome(rows, others)) == ("identical", "drift")


@pytest.mark.parametrize("count", [2, 20, 200, 20_000])
@pytest.mark.parametrize("huge", [1.7e9, -1e9, -3.4e38, -1.7e308])
@pytest.mark.parametrize("share", [0.02, 0.5, 0.95])
def test_huge_elements_hide_no_others(count, huge, share):
    masked = min(max(1, round(count * share)), count - 1)
    features = [number / 255 for number in noise(count - masked)]

    def beside_the_huge(factor):
        return [huge] * masked + [number * factor for number in features]

    assert outcome(beside_the_huge(1), beside_the_huge(255)) == "drift"
    assert outcome(beside_the_huge(1), beside_the_huge(1 + 2e-7)) == "rounding"


@pytest.mark.parametrize("scale", [1e-9, 1, 1e3, 1e6])
def test_cancellation_in_small_elements_is_rounding(scale):
    for seed, count in enumerate([3, 30, 300, 3000] * 10):
        numbers = [number * scale for number in noise(count, seed)]
        errors = [error * scale * 3e-7 for error in noise(count, seed + 100)]
        assert outcome(numbers, list(map(sum, zip(numbers, errors, strict=True)))) == "rounding"


def test_the_gap_of_one_number_is_exact_and_never_slips():
    for step in range(1, 3000):
        factor = 1.01**step
        a, b = (observation(private.summarise(number, KEY)) for number in (0.001, 0.001 * factor))
        assert compare_results(a, b).difference.gap == pytest.approx(1 - 1 / factor, rel=1e-6)


@pytest.mark.parametrize("value", [0.5, [3, 1, 4], "yes", [0.25] * 5000, noise(100)])
def test_a_value_that_could_be_guessed_needs_the_same_key(value):
    assert outcome(value, value, OTHER_KEY) == "unmeasured"


def test_a_large_value_needs_no_key():
    numbers = noise(2000)
    assert outcome(numbers, numbers, OTHER_KEY) == "identical"
    assert outcome(numbers, [1.001 * number for number in numbers], OTHER_KEY) == "drift"
    assert outcome(str(numbers), str(numbers), OTHER_KEY) == "identical"


def test_without_the_key_a_guess_cannot_be_tested_and_two_parts_do_not_relate():
    def stored_numbers(key):
        for *_, seals in (summary[:5] for summary in private.summarise((0.5, [0.5]), key).values()):
            ((_, digest, _, size, direction),) = seals
            yield from (digest, round(size, -1), *unpacked(direction))

    numbers = [*stored_numbers(KEY), *stored_numbers(OTHER_KEY)]
    assert len(set(numbers)) == len(numbers) == 12


def test_the_key_ignores_line_endings_and_comments_and_nothing_else():
    def digest(source, passphrase=""):
        return Key.of_code(source, passphrase).digest(b"")

    assert digest("x = 1\ny = 2\n") == digest("\ufeffx = 1 \r\n\r\n# why\r\ny = 2")
    assert len({digest("x = 1"), digest("x = 2"), digest("x = 1", "secret")}) == 3


def test_a_range_has_two_digits_unless_it_is_of_bytes():
    text = json.dumps(private.summarise(list(range(48_213, 91_877, 7)), KEY))
    assert "[48000, 92000]" in text and "48213" not in text
    assert "[]" in json.dumps(private.summarise(list(range(100)), KEY)[""][5])
