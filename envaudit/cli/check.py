from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..gate import LOCK_FILE
from .output import add_report_options, deliver
from .streams import write
from .target import (
    add_policy_option,
    add_target_options,
    measure,
    measured_target,
    refuse_a_live_target,
)

EXAMPLES = """examples:
  envaudit check
  envaudit check --device cpu --format junit -o envaudit.xml
  envaudit check server.json
  envaudit check fleet/"""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="*",
        metavar="FILE|FOLDER",
        help="deep fingerprints to judge, in place of a live environment",
    )
    add_target_options(parser)
    add_gate_options(parser)
    parser.add_argument(
        "--propose-waivers",
        action="store_true",
        help="in place of the report, print waivers that would accept its errors",
    )


def add_gate_options(parser: ArgumentParser) -> None:
    parser.add_argument("--lock", default=LOCK_FILE, metavar="FILE", help="default: %(default)s")
    add_policy_option(parser)
    parser.add_argument(
        "--device",
        action="append",
        default=[],
        choices=("cpu", "cuda", "mps"),
        help="check only this type of device, and the CPU",
    )
    add_report_options(parser)


def run(arguments: Namespace) -> int:
    from ..fingerprint import load
    from ..gate.lock import user_probes
    from ..gate.repeats import with_drift_confirmed
    from ..gate.rules import load_rules
    from ..gate.verdict import judge
    from ..gate.waivers import proposed_waivers

    if arguments.files:
        refuse_a_live_target(arguments)
    rules = load_rules(arguments.lock, arguments.policy)
    if not arguments.files:
        live = measure(arguments, user_probes(rules.lock), deep=True)
        live = with_drift_confirmed(rules.lock, live, measured_target(arguments), rules.policy)
        report = judge(rules, live, arguments.device)
    elif len(arguments.files) > 1 or Path(arguments.files[0]).is_dir():
        from ..gate.fleet import judge_fleet

        report = judge_fleet(rules, arguments.files, arguments.device)
    else:
        (file,) = arguments.files
        report = judge(rules, load(file), arguments.device, Path(file).stem)
    if arguments.propose_waivers:
        write(proposed_waivers(report), arguments.output)
        return report.exit_status(arguments.fail_on)
    return deliver(report, arguments)
