import os
from argparse import ArgumentParser, Namespace

from ..common.names import device_type
from ..compare.pair import diff_pair
from ..diagnose import doctor
from ..errors import InputError
from ..findings import Report, listing
from ..fingerprint import FORMAT, Fingerprint, Lock, load, save
from ..fingerprint.record import BY_ITSELF
from ..gate import LOCK_FILE
from ..gate.devices import without_devices, without_locked_crashes
from ..gate.lock import load_lock, to_lock, user_probes
from ..gate.parts import behind_another, behind_the_file
from ..gate.policy import policy_at
from ..gate.repeats import REPEATS_WHEN_LOCKING, with_user_probes_repeated
from ..gate.rules import Rules, followed_file, name_in_a_lock
from ..gate.verdict import judge
from ..pins import PinFile
from .output import show
from .streams import say
from .target import add_target_options, measure, measured_target, refuse_a_live_target

EXAMPLES = """examples:
  envaudit lock
  envaudit lock --follow uv.lock          (a bump needs no new lock, if results agree)
  envaudit lock linux.json                (a deep snapshot that was taken elsewhere)
  envaudit lock --python .venv --probe mypkg.checks:preprocess
  envaudit lock -o serving.lock"""
_FOLLOWABLE = ("uv.lock", "pylock.toml", "poetry.lock", "requirements.txt")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", nargs="?", metavar="FILE", help="a deep snapshot, in place of a live environment"
    )
    add_target_options(parser)
    parser.add_argument(
        "--follow",
        metavar="FILE",
        help="leave the versions to this uv.lock, pylock.toml, poetry.lock or requirements file",
    )
    parser.add_argument(
        "-o", "--output", default=LOCK_FILE, metavar="FILE", help="default: %(default)s"
    )
    parser.add_argument(
        "--drop",
        action="append",
        default=[],
        metavar="NAME",
        help="let go of a probe of your own, a device, a platform, or the followed file",
    )


def run(arguments: Namespace) -> int:
    path, policy = arguments.output, policy_at(None)
    earlier = load_lock(path) if os.path.isfile(path) and os.path.getsize(path) else None
    pinned_by = _pinned_by(arguments, earlier)
    followed = PinFile(arguments.follow) if arguments.follow else followed_file(pinned_by, path)
    kept_probes = set(user_probes(earlier)) - set(arguments.drop) if earlier else set()
    if arguments.file:
        live = _taken_elsewhere(arguments, kept_probes)
    else:
        live = measure(arguments, sorted(kept_probes), deep=True, repeats=REPEATS_WHEN_LOCKING)
        live = with_user_probes_repeated(live, measured_target(arguments), policy)
    live = without_devices(live, arguments.drop)
    parts = dict(earlier.platforms) if earlier else {}
    previous = parts.get(live.platform)
    locked = to_lock(live, previous, without=arguments.drop)
    kept_parts = {name: part for name, part in parts.items() if name not in arguments.drop}
    lock = Lock(FORMAT, pinned_by, kept_parts | {live.platform: locked})

    health = doctor(without_locked_crashes(live, locked))
    first_check = judge(Rules(lock, policy, followed), live, list(map(device_type, live.results)))
    if first_check.verdict != "pass":
        show(first_check)
    elif health.verdict == "fail":
        show(health)
    elif any(finding.code == "crash" for finding in first_check.findings):
        show(first_check)
    is_damaged = _has_error(first_check, "shadowed", "modified", "unrepeatable")
    if is_damaged or _has_error(health, "crash"):
        say(f"{path} was not written: mend what crashes, is shadowed or gone, or does not repeat")
        return 1

    if lock == earlier:
        say(f"{path} is unchanged")
    else:
        save(lock, path)
        _tell_what_is_new(lock, previous, live, path)
    _tell_of_the_other_parts(lock, locked, followed)
    if not followed and (found := next(filter(os.path.isfile, _FOLLOWABLE), None)):
        say(f"with `--follow {found}`, a bump in that file needs no new lock if results agree")
    for probe in locked.unrepeatable:
        say(f"left out {probe}: it is unrepeatable, and gives other results from run to run")
    if first_check.verdict == "fail":
        say("`envaudit check` will fail here until the errors above are mended or waived")
    elif first_check.verdict == "unverified":
        say("`envaudit check` will exit 3 here until all that is named above can be measured")
    return first_check.exit_status()


def _pinned_by(arguments: Namespace, earlier: Lock | None) -> str:
    if arguments.follow:
        return name_in_a_lock(arguments.follow, arguments.output)
    return earlier.pinned_by if earlier and earlier.pinned_by not in arguments.drop else BY_ITSELF


def _taken_elsewhere(arguments: Namespace, locked_probes: set[str]) -> Fingerprint:
    """Return the snapshot in the file, if it holds all that a live environment would give."""
    refuse_a_live_target(arguments)
    found = load(arguments.file)
    if found.depth != "deep" or found.only or found.failure:
        advice = "take it with `envaudit snapshot --deep`, and without --only"
        raise InputError(f"{arguments.file}: not a whole deep snapshot; {advice}")
    if lacking := sorted(locked_probes - set(found.user_probes)):
        advice = "take it with --probe, or let go of it with --drop"
        raise InputError(f"{arguments.file} lacks the locked probe {lacking[0]}; {advice}")
    return found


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
    results = len(list(locked.observations()))
    if lock.pinned_by == BY_ITSELF:
        say(f"locked {len(locked.packages)} packages and {results} results in {path}")
    else:
        say(f"locked {results} results in {path}; the versions follow {lock.pinned_by}")


def _tell_of_the_other_parts(lock: Lock, newest: Fingerprint, followed: PinFile | None) -> None:
    for platform, part in lock.platforms.items():
        if part is newest:
            continue
        stale = behind_the_file(part, followed) if followed else behind_another(part, newest)
        stale += [f"no probe {name}" for name in newest.user_probes if name not in part.user_probes]
        if stale:
            say(f"the part for {platform} is out of date: {listing(stale)}")
            say("to renew it, lock there, or give `envaudit lock` a deep snapshot from there")
        else:
            say(f"kept the part for {platform}")
