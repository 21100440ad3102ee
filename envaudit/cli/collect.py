import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from ..capture import Order, inspect
from ..capture.fleet import Folder, Outcome, checked_hosts, is_first_on_node, node_name, through_command
from ..errors import EnvauditError, InputError
from ..fingerprint.text import read_text
from .streams import say
from .target import add_depth_options, add_target_options, chosen_python, own_probes

EXAMPLES = """examples:
  envaudit collect fleet/ --via ssh --hosts gpu1,gpu2,gpu3
  envaudit collect fleet/ --via 'kubectl exec -i {host} --' --hosts-file pods.txt
  envaudit collect fleet/ --ray auto
  srun --ntasks-per-node=1 envaudit collect fleet/ --this-node"""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="FOLDER", help="gets a file for each machine")
    machines = parser.add_mutually_exclusive_group(required=True)
    machines.add_argument(
        "--hosts", metavar="A,B,...", help="each takes the place of {host} in --via, or is added to its end"
    )
    machines.add_argument("--hosts-file", metavar="FILE", help="the same, with a host on each line")
    machines.add_argument("--ray", metavar="ADDRESS", help="every live node of a Ray cluster")
    machines.add_argument(
        "--this-node", action="store_true", help="under torchrun or Slurm: each node writes its own file"
    )
    parser.add_argument("--jobs", type=int, default=16, metavar="N", help="hosts at a time (default: %(default)s)")
    add_target_options(parser)
    add_depth_options(parser)


def run(arguments: Namespace) -> int:
    if arguments.this_node and not is_first_on_node():
        return 0
    order = Order(arguments.only, arguments.facts_only, arguments.deep, own_probes(arguments), arguments.timeout)
    machines, outcomes = _machines(arguments, order)
    folder, failed = Folder(Path(arguments.folder), machines), 0
    for done, (name, outcome) in enumerate(outcomes, 1):
        folder.store(name, outcome)
        failed += isinstance(outcome, str)
        say(
            f"[{done} of {len(machines)}] {name}: "
            + (f"not measured: {outcome}" if isinstance(outcome, str) else f"audited Python {outcome.python.version}")
        )
    say(f"measured {len(machines) - failed} of {len(machines)} machines into {arguments.folder}")
    return 3 if failed else 0


def _machines(arguments: Namespace, order: Order) -> tuple[list[str], Iterator[Outcome]]:
    if arguments.ray:
        from ..capture.ray_cluster import Cluster

        cluster = Cluster(arguments.ray)
        return list(cluster.nodes), cluster.inspect(order, arguments.python)
    if arguments.this_node:
        return [node_name()], _this_node(arguments, order)
    hosts = checked_hosts(
        _hosts_in(read_text(arguments.hosts_file, 1))
        if arguments.hosts_file
        else filter(None, re.split(r"[,\s]+", arguments.hosts))
    )
    if not hosts or arguments.jobs < 1:
        raise InputError("there must be at least one host, and one job")
    return hosts, through_command(order, arguments.python or "python3", arguments.via or "ssh", hosts, arguments.jobs)


def _hosts_in(text: str) -> Iterator[str]:
    """MPI's `host slots=8` is a host; any other line of several words is refused, since a title is no host."""
    lines = (re.sub(r"#.*|\s\w+=\S+", "", line).strip() for line in text.splitlines())
    return (line for line in lines if line and not line.startswith("```"))


def _this_node(arguments: Namespace, order: Order) -> Iterator[Outcome]:
    try:
        yield node_name(), inspect(order, chosen_python(arguments), arguments.via)
    except EnvauditError as error:
        yield node_name(), str(error)
