"""The report as test results. GitLab reads a failure's text and Jenkins its message, and both drop repeated names."""

from xml.etree import ElementTree

from ..findings import Finding, Report
from .outline import outline
from .printable import printable


def render(report: Report, verbose: bool) -> str:
    suite = ElementTree.Element("testsuite", name="envaudit")
    folded = outline(report, verbose)
    overall = ElementTree.SubElement(suite, "testcase", classname="envaudit", name="verdict")
    if report.exit_status():
        _detail(
            overall, "error" if report.verdict == "unverified" else "failure", f"{folded.verdict}: {folded.headline}"
        )
    cases: dict[tuple[str, str], list[Finding]] = {}
    for finding in (finding for finding in report.findings if verbose or finding.severity != "note"):
        cases.setdefault((finding.code, " ".join(filter(None, (finding.subject, finding.device)))), []).append(finding)
    for (code, name), findings in cases.items():
        case = ElementTree.SubElement(suite, "testcase", classname=f"envaudit.{code}", name=printable(name))
        tag = "failure" if findings[0].severity == "error" else "skipped" if code == "not-measured" else "system-out"
        _detail(case, tag, " ".join(map(_described, findings)))
    for attribute, tag in {"tests": "", "failures": "/failure", "errors": "/error", "skipped": "/skipped"}.items():
        suite.set(attribute, str(len(suite.findall(f"testcase{tag}"))))
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + ElementTree.tostring(root, encoding="unicode") + "\n"


def _described(finding: Finding) -> str:
    parts = (finding.call, finding.message, finding.cause and f"suspect: {finding.cause}", finding.fix)
    return printable("; ".join(filter(None, parts)))


def _detail(case: ElementTree.Element, tag: str, text: str) -> None:
    ElementTree.SubElement(case, tag, {} if tag == "system-out" else {"message": text}).text = text
