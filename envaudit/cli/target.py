"""The options that choose an environment, and measuring it with a progress display."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from ..capture import DEFAULT_TIMEOUT, snapshot
from ..capture.target import active_python, find_python
from ..errors import InputError
from ..gate import POLICY_FILE, default_policy_file
from .streams import say

if TYPE_CHECKING:
    from ..fingerprint import Fingerprint
    from ..gate.repeats import Target


def add_python_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--python",
        metavar="PATH",
        help="an interpreter or an environment's folder (default: the active one)",
    )


def add_policy_option(parser: ArgumentParser) -> None:
    parser.add_argument("--policy", metavar="FILE", help=f"default: {POLICY_FILE}, if there is one")


def add_steps_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--steps",
        type=int,
        metavar="N",
        help="stop after N steps, or never if 0 (default: stop only training, after a minute)",
    )


def add_target_options(parser: ArgumentParser) -> None:
    add_python_option(parser)
    parser.add_argument(
        "--via", metavar="COMMAND", help="reach the target through a command, such as 'ssh gpu1'"
    )
    parser.add_argument(
        "--probe",
        action="append",
        default=[],
        metavar="MODULE:FUNCTION",
        help="also measure a function of your own",
    )
    parser.add_argument(
        "--timeout",
        type=float,
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help="for one probe (default: %(default)g)",
    )


def add_depth_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--only",
        action="append",
        default=[],
        metavar="GLOB",
        help="run only the probes with such an id",
    )
    depth = parser.add_mutually_exclusive_group()
    depth.add_argument(
        "--facts-only", action="store_true", help="import no audited library and run no probe"
    )
    depth.add_argument(
        "--deep", action="store_true", help="add the slow probes, and verify installed files"
    )


def measure(
    arguments: Namespace, locked_probes: Sequence[str] = (), **options: Any
) -> "Fingerprint":
    """Take a snapshot of the chosen environment with those `options`, and say which it was."""
    python = chosen_python(arguments)
    probes = own_probes(arguments, locked_probes)
    with _progress() as progress:
        fingerprint = snapshot(
            python,
            via=arguments.via,
            probes=probes,
            timeout=arguments.timeout,
            progress=progress,
            **options,
        )
    target = f"{python} via {arguments.via}" if arguments.via else python
    say(f"audited {target} (Python {fingerprint.python.version})")
    return fingerprint


def refuse_a_live_target(arguments: Namespace) -> None:
    if arguments.python or arguments.via or arguments.probe:
        raise InputError("give either a file or a live target, not both")


def chosen_python(arguments: Namespace) -> str:
    if arguments.via:
        return str(arguments.python or "python3")
    return find_python(arguments.python or arguments.default_python or active_python())


def own_probes(arguments: Namespace, locked: Sequence[str] = ()) -> list[str]:
    """Return the user's probes: the lock's, the policy's and those on the command line.

    They are sorted, because they share a process and one may affect the next.
    """
    probes = {*locked, *arguments.probe}
    if policy := getattr(arguments, "policy", None) or default_policy_file():
        from ..gate.policy import load_policy

        probes.update(load_policy(policy).probes)
    return sorted(probes)


def measured_target(arguments: Namespace) -> "Target":
    """Return what `measure` measures with the same arguments, so that it can be done again."""
    from ..gate.repeats import Target

    return Target(chosen_python(arguments), arguments.via, arguments.timeout)


@contextmanager
def _progress() -> Iterator[Callable[[str], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn

    text = TextColumn("measuring: {task.completed:.0f} done, last {task.description}", markup=False)
    with Progress(SpinnerColumn(), text, console=Console(stderr=True), transient=True) as display:
        task = display.add_task("none", total=None)
        yield lambda probe: display.update(task, advance=1, description=probe)
