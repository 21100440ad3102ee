import os
from argparse import ArgumentParser, Namespace

from ..compare.pair import diff_pair
from ..diagnose import doctor
from ..errors import InputError
from ..findings import Report
from ..fingerprint import Fingerprint, save
from ..fingerprint.names import device_type
from ..gate import LOCK_FILE
from ..gate.lock import load_lock, make_lock, platform_of, user_probes, without_devices
from ..gate.policy import policy_at
from ..gate.repeats import REPEATS_WHEN_LOCKING, with_user_probes_repeated
from ..gate.verdict import judge
from .output import show
from .streams import say
from .target import add_target_options, measure, measured_target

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
    path, policy = arguments.output, policy_at(None)
    previous = load_lock(path) if os.path.isfile(path) and os.path.getsize(path) else None
    kept_probes = [probe for probe in user_probes(previous) if probe not in arguments.drop] if previous else []
    live = measure(arguments, kept_probes, deep=True, repeats=REPEATS_WHEN_LOCKING)
    if previous and platform_of(previous) != platform_of(live):
        raise InputError(f"{path} is for {platform_of(previous)}; lock {platform_of(live)} into another file with -o")
    live = with_user_probes_repeated(live, measured_target(arguments, kept_probes), policy)
    lock = without_devices(make_lock(live, previous), arguments.drop)

    health = doctor(live)
    first_check = judge(lock, live, policy, devices=[device_type(device) for device in live.results])
    if first_check.verdict == "fail":
        show(first_check)
    elif health.verdict == "fail":
        show(health)
    if _has_error(health, "crash") or _has_error(first_check, "shadowed", "modified", "unrepeatable"):
        say(f"{path} was not written: mend what crashes, is shadowed or gone, or does not repeat first")
        return 1

    if lock == previous:
        say(f"{path} is unchanged")
    else:
        save(lock, path)
        _tell_what_is_new(lock, previous, live, path)
    for probe in lock.unrepeatable:
        say(f"left out {probe}: it is unrepeatable, and gives other results from run to run")
    if first_check.verdict == "fail":
        say("`envaudit check` will fail here until the errors above are mended or waived")
        return 1
    return 0


def _has_error(report: Report, *codes: str) -> bool:
    return any(finding.code in codes and finding.severity == "error" for finding in report.findings)


def _tell_what_is_new(lock: Fingerprint, previous: Fingerprint | None, live: Fingerprint, path: str) -> None:
    if previous:
        show(diff_pair(previous, lock, ("the old lock", "the new one")))
    for device in lock.results.keys() - live.results.keys():
        say(f"kept the results of {device}, which this machine lacks; lock on one that has it to renew them")
    say(f"locked {len(lock.packages)} packages and {sum(map(len, lock.results.values()))} results in {path}")
