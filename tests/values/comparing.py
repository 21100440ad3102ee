"""Compares made-up values as two of a user's probes would be."""

import json

import msgspec

from envaudit.compare.results import compare_results
from envaudit.fingerprint import Observation
from envaudit.values.private import summarise
from envaudit.values.seals import Key

KEY = Key(b"made up")


def observation(summaries):
    fields = {"where": "made.up", "call": "f()", "library": "user", "values": summaries}
    return msgspec.json.decode(json.dumps(fields, allow_nan=False), type=Observation)


def outcome_of_summaries(a, b):
    comparison = compare_results(observation(a), observation(b))
    if comparison.drifts:
        return "drift"
    if comparison.unmeasured:
        return "unmeasured"
    return "rounding" if comparison.difference else "identical"


def outcome(a, b, other_key=KEY):
    return outcome_of_summaries(summarise(a, KEY), summarise(b, other_key))
