"""The report as one page that needs no network."""

from pathlib import Path

import jinja2

from ...findings import Report, listing
from ..outline import outline
from ..printable import printable
from .charts import charts
from .figures import heat_map, package_rows, pictures


def render(report: Report, verbose: bool) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters.update(printable=printable, listing=listing)
    sides = report.evidence
    return environment.get_template("page.html").render(
        folded=outline(report, verbose),
        findings=[finding for finding in report.findings if finding.code != "rounding"],
        names=[name for name, _ in sides],
        pictures=pictures(report),
        charts=charts(report),
        heat=heat_map(report),
        packages=package_rows([fingerprint for _, fingerprint in sides]),
    )
