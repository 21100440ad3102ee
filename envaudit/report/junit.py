"""The report as test results.

GitLab reads a failure's text and Jenkins its message, and both drop cases with a repeated name.
"""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..findings import Finding, Report
from .outline import outline
from .printable import printable

_COUNTS = {"tests": "", "failures": "/failure", "errors": "/error", "skipped": "/skipped"}


def render(report: Report, verbose: bool) -> str:
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name="envaudit")
    overall = SubElement(suite, "testcase", classname="envaudit", name="verdict")
    if report.exit_status():
        tag = "error" if report.verdict == "unverified" else "failure"
        _add_detail(overall, tag, f"{report.verdict}: {outline(report, verbose).headline}")

    cases: dict[tuple[str, str], list[Finding]] = {}
    for finding in report.findings:
        if verbose or finding.severity != "note":
            name = f"{finding.subject} {finding.device}".strip()
            cases.setdefault((finding.code, name), []).append(finding)
    for (code, name), findings in cases.items():
        case = SubElement(suite, "testcase", classname=f"envaudit.{code}", name=printable(name))
        _add_detail(case, _tag(findings[0]), " ".join(map(_described, findings)))

    for attribute, child in _COUNTS.items():
        suite.set(attribute, str(len(suite.findall(f"testcase{child}"))))
    indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, encoding="unicode") + "\n"


def _tag(finding: Finding) -> str:
    if finding.severity == "error":
        return "failure"
    return "skipped" if finding.code == "not-measured" else "system-out"


def _described(finding: Finding) -> str:
    suspect = f"suspect: {finding.cause}" if finding.cause else ""
    return printable("; ".join(filter(None, (finding.call, finding.message, suspect, finding.fix))))


def _add_detail(case: Element, tag: str, text: str) -> None:
    attributes = {} if tag == "system-out" else {"message": text}
    SubElement(case, tag, attributes).text = text
