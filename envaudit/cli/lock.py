import os
from argparse import ArgumentParser, Namespace

from ..common.names import device_type
from ..compare.pair import diff_pair
from ..diagnose import doctor
from ..findings import Report
from ..fingerprint import Fingerprint, Lock, save
from ..gate import LOCK_FILE
from ..gate.lock import load_lock, to_lock, user_probes, with_platform
from ..gate.policy import policy_at
from ..gate.repeats import REPEATS_WHEN_LOCKING, with_user_probes_repeated
from ..gate.verdict import judge
from .output import show
from .streams import say
from .target import add_target_options, measure, measured_target

EXAMPLES = """examples:
  envaudit lock
  envaudit lock --python .venv --probe mypkg.checks:preprocess
  envaudit lock -o serving.lock"""


def configure(parser: ArgumentParser) -> None:
    add_target_options(parser)
    parser.add_argument(
        "-o", "--output", default=LOCK_FILE, metavar="FILE", help="default: %(default)s"
    )
    parser.add_argument(
        "--drop",
        action="append",
        default=[],
        metavar="PROBE|DEVICE",
        help="stop locking a probe of your own, or a device",
    )


def run(arguments: Namespace) -> int:
    path, policy = arguments.output, policy_at(None)
    earlier = load_lock(path) if os.path.isfile(path) and os.path.getsize(path) else None
    kept_probes = set(user_probes(earlier)) - set(arguments.drop) if earlier else set()
    live = measure(arguments, sorted(kept_probes), deep=True, repeats=REPEATS_WHEN_LOCKING)
    live = with_user_probes_repeated(live, measured_target(arguments), policy)
    previous = earlier.platforms.get(live.platform) if earlier else None
    locked = to_lock(live, previous, without=arguments.drop)
    lock = with_platform(earlier, locked)

    health = doctor(live)
    first_check = judge(lock, live, policy, devices=list(map(device_type, live.results)))
    if first_check.verdict != "pass":
        show(first_check)
    elif health.verdict == "fail":
        show(health)
    is_damaged = _has_error(first_check, "shadowed", "modified", "unrepeatable")
    if is_damaged or _has_error(health, "crash"):
        say(f"{path} was not written: mend what crashes, is shadowed or gone, or does not repeat")
        return 1

    if lock == earlier:
        say(f"{path} is unchanged")
    else:
        save(lock, path)
        _tell_what_is_new(lock, previous, live, path)
    for probe in locked.unrepeatable:
        say(f"left out {probe}: it is unrepeatable, and gives other results from run to run")
    if first_check.verdict == "fail":
        say("`envaudit check` will fail here until the errors above are mended or waived")
    elif first_check.verdict == "unverified":
        say("`envaudit check` will exit 3 here until all that is named above can be measured")
    return first_check.exit_status()


def _has_error(report: Report, *codes: str) -> bool:
    return any(finding.code in codes and finding.severity == "error" for finding in report.findings)


def _tell_what_is_new(
    lock: Lock, previous: Fingerprint | None, live: Fingerprint, path: str
) -> None:
    locked = lock.platforms[live.platform]
    if previous:
        show(diff_pair(previous, locked, ("the old lock", "the new one")))
    for device in locked.results.keys() - live.results.keys():
        say(f"kept the results of {device}, which this machine lacks; lock there to renew them")
    for platform in lock.platforms.keys() - {live.platform}:
        say(f"kept the part for {platform} as it was; lock there to renew it")
    results = len(list(locked.observations()))
    say(f"locked {len(locked.packages)} packages and {results} results in {path}")
