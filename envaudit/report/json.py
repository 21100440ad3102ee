import json

import msgspec

from ..findings import Report

SCHEMA = 1


def render(report: Report, verbose: bool) -> str:
    return json.dumps({"schema": SCHEMA, **msgspec.to_builtins(report)}, indent=2).replace("##[", "#\\u0023[") + "\n"
