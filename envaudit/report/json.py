import json

import msgspec
from msgspec.structs import replace

from ..findings import Report

SCHEMA = 1


def render(report: Report, verbose: bool) -> str:
    document = {"schema": SCHEMA, **msgspec.to_builtins(replace(report, evidence=()))}
    document = {key: value for key, value in document.items() if key != "evidence" and (value or key != "groups")}
    return json.dumps(document, indent=2).replace("##[", "#\\u0023[") + "\n"  # which a CI runner would obey
