import sys
from argparse import ArgumentParser, Namespace

from .streams import say, write
from .target import add_depth_options, add_target_options, measure

EXAMPLES = """examples:
  envaudit snapshot -o laptop.json
  envaudit snapshot --python ~/envs/train --deep -o train.json
  envaudit snapshot --only 'imageio.*' -o images.json"""
_SHOWN = 5


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="default: stdout, or at a terminal a new file"
    )
    add_target_options(parser)
    add_depth_options(parser)


def run(arguments: Namespace) -> int:
    fingerprint = measure(
        arguments, only=arguments.only, facts_only=arguments.facts_only, deep=arguments.deep
    )
    from ..fingerprint import encode
    from ..fingerprint.text import write_new_file

    path = arguments.output
    if not path and sys.stdout.isatty():
        path = write_new_file("fingerprint", encode(fingerprint))
    else:
        write(encode(fingerprint), path)
    results = list(fingerprint.observations())
    broken = [result for result in results if result.broke]
    for result in broken[:_SHOWN]:
        say(f"{result.where} {result.status}: {result.failure}")
    if len(broken) > _SHOWN:
        say(f"and {len(broken) - _SHOWN} more")
    summary = f"{len(fingerprint.packages)} packages and {len(results)} results"
    if results:
        summary += f" on {', '.join(fingerprint.results)}"
    say(f"{summary}, saved as {path}" if path else summary)
    return 0
