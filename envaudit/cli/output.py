"""The options and the writing of a report, shared by the commands that judge."""

import os
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from itertools import count
from typing import TYPE_CHECKING

from ..errors import InputError
from ..report import FORMATS, render
from .streams import write

if TYPE_CHECKING:
    from ..findings import Report

_LARGEST_SUMMARY = 1_000_000


def add_report_options(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=FORMATS, default="text", help="default: text")
    parser.add_argument("-o", "--output", metavar="FILE", help="write the report here and not to stdout")
    parser.add_argument("-v", "--verbose", action="store_true", help="list every finding")
    parser.add_argument(
        "--fail-on", choices=("error", "warning"), default="error", help="what makes the exit status 1 (default: error)"
    )


def deliver(report: "Report", arguments: Namespace, inputs: list[str]) -> int:
    """Write the report, and return the exit status."""
    refuse_to_overwrite(arguments.output, inputs)
    text = render(report, arguments.format, arguments.verbose, terminal=not arguments.output and sys.stdout.isatty())
    write(text, arguments.output)
    if os.environ.get("GITHUB_ACTIONS") == "true":
        _tell_github(report)
    return report.exit_status(arguments.fail_on)


def show(report: "Report") -> None:
    write(render(report, "text", terminal=sys.stdout.isatty()))


def _tell_github(report: "Report") -> None:
    """The runner reads both streams, and stdout may be carrying JSON."""
    sys.stderr.buffer.write(render(report, "github").encode())
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with suppress(OSError), open(path, "ab") as summary:
            summary.write(render(report, "markdown").encode()[:_LARGEST_SUMMARY])


def refuse_to_overwrite(output: str | None, inputs: list[str]) -> None:
    if (
        output
        and os.path.isfile(output)
        and any(os.path.exists(path) and os.path.samefile(output, path) for path in inputs)
    ):
        raise InputError(f"{output} is an input; writing there would lose it")


def unused_name(stem: str) -> str:
    names = (f"{stem}{f'-{number}' if number > 1 else ''}.json" for number in count(1))
    return next(name for name in names if not os.path.exists(name))
