from argparse import ArgumentParser, Namespace

from ..capture import snapshot
from ..experiments.attempt import Attempt, tests_for
from ..experiments.hybrids import hybrids_of
from ..experiments.resolver import Resolver
from ..experiments.upgrades import planned
from ..gate.policy import policy_at
from .consent import add_yes_option, require_consent, tell_progress
from .indexes import add_index_options, index_options
from .output import add_report_options, deliver
from .streams import say
from .target import add_policy_option, add_python_option, add_steps_option, chosen_python

EXAMPLES = """examples:
  envaudit try 'pandas>=3' -- pipeline.py
  envaudit try --latest -- -m pytest
  envaudit try --from old/uv.lock -- -m pytest
  envaudit try numpy scipy                      (the workloads of envaudit.yaml, or the probes)"""


def configure(parser: ArgumentParser) -> None:
    parser.usage = "envaudit try [options] (REQUIREMENT... | --latest | --from FILE) [-- WORKLOAD]"
    parser.add_argument(
        "requirements", nargs="*", metavar="REQUIREMENT", help="such as pandas or 'pandas>=3'"
    )
    parser.add_argument("--latest", action="store_true", help="upgrade every package")
    parser.add_argument(
        "--from",
        dest="earlier",
        metavar="FILE",
        help="the environment is upgraded already; this lock or list has the earlier versions",
    )
    add_python_option(parser)
    add_policy_option(parser)
    add_steps_option(parser)
    add_yes_option(parser)
    add_index_options(parser)
    add_report_options(parser)
    parser.set_defaults(via=None)


def run(arguments: Namespace) -> int:
    python, policy = chosen_python(arguments), policy_at(arguments.policy)
    base = snapshot(python, facts_only=True)
    with hybrids_of(python, base, index_options(arguments)) as hybrids:
        tests = tests_for(hybrids, arguments.command, policy, arguments.steps)
        resolver = Resolver(hybrids)
        upgrade = planned(resolver, arguments.requirements, arguments.latest, arguments.earlier)
        if upgrade.swaps or upgrade.left_out:
            say(f"trying this beside {python}, with wheels in a temporary folder:")
            for name, version in upgrade.swaps.items():
                say(f"  {name} {upgrade.old.get(name, 'absent')} → {version or 'absent'}")
            for test in tests:
                say(f"it will run {test.name} a few times, and put your files back after each")
            require_consent(arguments)
        else:
            say(f"nothing would change in {python}")
        report = Attempt(resolver, upgrade, tests).run(say, tell_progress)
    return deliver(report, arguments)
