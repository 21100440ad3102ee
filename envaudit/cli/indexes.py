"""The options that say where wheels come from. They pass through to uv."""

from argparse import ArgumentParser, Namespace

_OPTIONS = {
    "--index-url": "in place of the default index",
    "--extra-index-url": "another index",
    "--find-links": "a folder or page of wheels",
}


def add_index_options(parser: ArgumentParser) -> None:
    for option, meaning in _OPTIONS.items():
        parser.add_argument(option, action="append", default=[], metavar="URL", help=meaning)


def index_options(arguments: Namespace) -> list[str]:
    return [
        word
        for option in _OPTIONS
        for value in getattr(arguments, option[2:].replace("-", "_"))
        for word in (option, value)
    ]
