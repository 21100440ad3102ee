import sys
from argparse import ArgumentParser, Namespace

from .output import say, unused_name, write
from .target import add_target_options, measure

EXAMPLES = """examples:
  envaudit snapshot -o laptop.json
  envaudit snapshot --python ~/envs/train --deep -o train.json
  envaudit snapshot --only 'imageio.*' -o images.json"""
_SHOWN = 5


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help="default: stdout, or at a terminal a new file")
    add_target_options(parser)
    parser.add_argument(
        "--only", action="append", default=[], metavar="GLOB", help="run only the probes with such an id"
    )
    depth = parser.add_mutually_exclusive_group()
    depth.add_argument("--facts-only", action="store_true", help="import no audited library and run no probe")
    depth.add_argument("--deep", action="store_true", help="add the slow probes, and verify installed files")


def run(arguments: Namespace) -> int:
    fingerprint = measure(arguments, only=arguments.only, facts_only=arguments.facts_only, deep=arguments.deep)
    from ..fingerprint import encode

    path = arguments.output or (unused_name("fingerprint") if sys.stdout.isatty() else None)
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
