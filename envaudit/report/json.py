"""The report for programs. docs/reference/formats.md describes it."""

import json

import msgspec
from msgspec.structs import replace

from ..findings import Report

SCHEMA = 1
_INTERNAL_FIELDS = ("circumstances", "asked_by_policy", "facts", "dtype")


def render(report: Report, verbose: bool) -> str:
    document = {"schema": SCHEMA, **msgspec.to_builtins(replace(report, evidence=()))}
    del document["evidence"]
    document |= document.pop("advice") or {}
    if not report.groups:
        del document["groups"]
    findings = []
    for finding, fields in zip(report.findings, document["findings"], strict=True):
        for name in _INTERNAL_FIELDS:
            del fields[name]
        if fields["line"]:
            del fields["line"]["digest"]
        findings.append({"code": finding.code, "severity": finding.severity, **fields})
    text = json.dumps(document | {"findings": findings}, indent=2)
    return text.replace("##[", "#\\u0023[") + "\n"  # which a CI runner would obey
