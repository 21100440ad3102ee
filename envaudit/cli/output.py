"""The options and the writing of a report, shared by the commands that judge."""

import os
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from typing import TYPE_CHECKING

from ..report import FORMATS, render
from .streams import write

if TYPE_CHECKING:
    from ..findings import Report

_LARGEST_SUMMARY = 1_000_000


def add_report_options(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=FORMATS, default="text", help="default: text")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="write the report here and not to stdout"
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="list every finding")
    parser.add_argument(
        "--fail-on",
        choices=("error", "warning"),
        default="error",
        help="what makes the exit status 1 (default: error)",
    )


def deliver(report: "Report", arguments: Namespace) -> int:
    """Write the report, and return the exit status."""
    is_terminal = not arguments.output and sys.stdout.isatty()
    write(render(report, arguments.format, arguments.verbose, is_terminal), arguments.output)
    if os.environ.get("GITHUB_ACTIONS") == "true":
        _tell_github(report)
    return report.exit_status(arguments.fail_on)


def show(report: "Report") -> None:
    write(render(report, "text", terminal=sys.stdout.isatty()))


def _tell_github(report: "Report") -> None:
    """Write annotations and a job summary. The former go to stderr, as stdout may carry JSON."""
    sys.stderr.buffer.write(render(report, "github").encode())
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with suppress(OSError), open(path, "ab") as summary:
            summary.write(render(report, "markdown").encode()[:_LARGEST_SUMMARY])
