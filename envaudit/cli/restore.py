from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..addresses import without_secrets
from ..fingerprint import Fingerprint
from ..gate.check import check
from ..gate.parts import part_to_install
from ..gate.restore import rebuild, require_restorable
from ..gate.restored_folder import (
    holds_an_environment,
    replacing,
    require_replaceable,
    taking_turns,
)
from ..gate.rules import load_rules
from ..gate.wheels import Wheels, conda_specs, find_wheels, is_conda
from .check import add_gate_options
from .indexes import add_index_options, index_options
from .output import deliver
from .streams import say

EXAMPLES = """examples:
  envaudit restore .venv
  envaudit restore --find-links wheels/ /opt/train"""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="FOLDER", help="a new folder, or one that an earlier restore made"
    )
    add_index_options(parser)
    parser.add_argument(
        "--channel",
        action="append",
        default=[],
        help="for conda packages, in place of the locked channels",
    )
    add_gate_options(parser)


def run(arguments: Namespace) -> int:
    # A bad policy should stop this before the downloads do.
    rules, folder = load_rules(arguments.lock, arguments.policy), Path(arguments.folder).resolve()
    require_restorable(rules.lock, folder, Path(arguments.lock))
    lock, indexes = part_to_install(rules.lock, rules.followed, None), index_options(arguments)
    with taking_turns(folder, say):
        require_replaceable(folder)
        wheels = find_wheels(lock, indexes)
        for name, why in wheels.left_out.items():
            say(f"cannot restore {name}: {why}")
        if wheels.left_out and holds_an_environment(folder):
            say(f"{folder} is left as it was; to build the rest, restore into a new folder")
            return 1
        _announce(lock, wheels, arguments.channel)
        with replacing(folder, say):
            rebuild(lock, wheels, folder, indexes, arguments.channel)
        say(f"checking {folder}")
        report = check(
            lock=arguments.lock, policy=arguments.policy, python=folder, devices=arguments.device
        )
    return deliver(report, arguments) or int(bool(wheels.left_out))


def _announce(lock: Fingerprint, wheels: Wheels, given_channels: list[str]) -> None:
    if is_conda(lock):
        channels, specs = conda_specs(lock)
        source = without_secrets(", ".join(given_channels or channels))
        say(f"installing from {source}: {' '.join(specs)}")
    if wheels.found:
        pins = [f"{package['name']}=={package['version']}" for package in wheels.found]
        say(f"installing wheels: {' '.join(pins)}")
