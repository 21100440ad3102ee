"""The options that say where wheels come from. They pass through to uv."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

_OPTIONS = {
    "--index-url": "in place of the default index",
    "--extra-index-url": "another index",
    "--find-links": "a folder or page of wheels",
}


def add_index_options(parser: ArgumentParser) -> None:
    for option, meaning in _OPTIONS.items():
        parser.add_argument(option, action="append", default=[], metavar="URL", help=meaning)


def index_options(arguments: Namespace) -> list[str]:
    """Return each option followed by its value. A folder becomes a URL, as uv splits at spaces."""
    words = []
    for option in _OPTIONS:
        for address in getattr(arguments, option.removeprefix("--").replace("-", "_")):
            if "://" not in address:
                address = Path(address).expanduser().absolute().as_uri()
            words += [option, address.replace(" ", "%20")]
    return words
