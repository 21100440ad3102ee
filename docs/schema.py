"""Writes fingerprint.schema.json again: python -m docs.schema"""

import json
from pathlib import Path

import msgspec

from envaudit.fingerprint import Fingerprint, Lock

kinds, definitions = msgspec.json.schema_components([Fingerprint, Lock])
schema = json.dumps({"anyOf": kinds, "$defs": definitions}, indent=1)
Path(__file__).with_name("fingerprint.schema.json").write_text(schema + "\n")
