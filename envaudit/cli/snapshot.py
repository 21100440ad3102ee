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
    parser.add_argument("-o", "--output", metavar="FILE", help="default: stdout, or at a terminal a new file")
    add_target_options(parser)
    add_depth_options(parser)


def run(arguments: Namespace) -> int:
    fingerprint = measure(arguments, only=arguments.only, facts_only=arguments.facts_only, deep=arguments.deep)
    from ..fingerprint import encode
    from ..fingerprint.text import write_new_file

    path = arguments.output
    if not path and sys.stdout.isatty():
        path = write_new_file("fingerprint", encode(fingerprint))
    else:
        write(encode(fingerprint), path)
    results = [(probe, result) for results in fingerprint.results.values() for probe, result in results.items()]
    broken = [f"{probe} {result.status}: {result.reason}" for probe, result in results if result.broke]
    for line in broken[:_SHOWN] + ([f"and {len(broken) - _SHOWN} more"] if len(broken) > _SHOWN else []):
        say(line)
    devices = f" on {', '.join(fingerprint.results)}" if results else ""
    say(
        f"{len(fingerprint.packages)} packages and {len(results)} results{devices}"
        + (f", saved as {path}" if path else "")
    )
    return 0
