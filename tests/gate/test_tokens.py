"""Waivers' tokens, on made-up findings."""

import pytest
from msgspec.structs import replace

from envaudit.findings import Finding
from envaudit.fingerprint import FORMAT, Fingerprint
from envaudit.gate.tokens import token_of

pytestmark = pytest.mark.logic


def test_a_token_depends_on_what_was_found_and_not_on_its_wording():
    live = Fingerprint(FORMAT, "deep")
    finding = Finding("version", "six", "1.16.0 → absent", facts=("1.16.0", "absent"))
    accepted = str(token_of(finding, live))
    assert token_of(replace(finding, message="six is gone"), live).matches(accepted)
    assert not token_of(replace(finding, facts=("1.17.0", "absent")), live).matches(accepted)
