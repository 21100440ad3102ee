import os
from argparse import ArgumentParser, Namespace

from ..errors import InputError
from ..gate import LOCK_FILE
from .output import show
from .streams import say
from .target import add_target_options, measure

EXAMPLES = """examples:
  envaudit lock
  envaudit lock --python .venv --probe mypkg.checks:preprocess
  envaudit lock -o envaudit-macos.lock"""


def configure(parser: ArgumentParser) -> None:
    add_target_options(parser)
    parser.add_argument("-o", "--output", default=LOCK_FILE, metavar="FILE", help="default: %(default)s")
    parser.add_argument(
        "--drop",
        action="append",
        default=[],
        metavar="PROBE|DEVICE",
        help="stop locking a probe of your own, or a device",
    )


def run(arguments: Namespace) -> int:
    from ..compare.pair import diff_pair
    from ..diagnose import doctor
    from ..fingerprint import save
    from ..gate.lock import load_lock, make_lock, platform_of, user_probes, without_devices

    path = arguments.output
    previous = load_lock(path) if os.path.isfile(path) and os.path.getsize(path) else None
    kept_probes = [probe for probe in user_probes(previous) if probe not in arguments.drop] if previous else []
    live = measure(arguments, kept_probes, deep=True)
    if previous and platform_of(previous) != platform_of(live):
        raise InputError(f"{path} is for {platform_of(previous)}; lock {platform_of(live)} into another file with -o")
    health = doctor(live)
    if health.verdict == "fail":
        show(health)
    if any(finding.code in ("crash", "shadowed") and finding.severity == "error" for finding in health.findings):
        say(f"{path} was not written: mend what crashes or is shadowed first")
        return 1
    lock = without_devices(make_lock(live, previous), arguments.drop)
    if lock == previous:
        say(f"{path} is unchanged")
        return 0
    save(lock, path)
    if previous:
        show(diff_pair(previous, lock, ("the old lock", "the new one")))
    for device in lock.results.keys() - live.results.keys():
        say(f"kept the results of {device}, which this machine lacks; lock on one that has it to renew them")
    say(f"locked {len(lock.packages)} packages and {sum(map(len, lock.results.values()))} results in {path}")
    return 0
