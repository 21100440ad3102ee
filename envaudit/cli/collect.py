import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from ..capture import Order, inspect
from ..capture.fleet import Folder, Outcome, checked_hosts, through_command
from ..capture.launchers import measures_its_node, node_name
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
        "--hosts",
        metavar="A,B,...",
        help="each takes the place of {host} in --via, or is added to its end",
    )
    machines.add_argument("--hosts-file", metavar="FILE", help="the same, with a host on each line")
    machines.add_argument("--ray", metavar="ADDRESS", help="every live node of a Ray cluster")
    machines.add_argument(
        "--this-node",
        action="store_true",
        help="under torchrun or Slurm: each node writes its own file",
    )
    parser.add_argument(
        "--jobs", type=int, default=16, metavar="N", help="hosts at a time (default: %(default)s)"
    )
    add_target_options(parser)
    add_depth_options(parser)


def run(arguments: Namespace) -> int:
    if arguments.this_node and not measures_its_node():
        return 0
    probes = own_probes(arguments)
    order = Order(arguments.only, arguments.facts_only, arguments.deep, probes, arguments.timeout)
    machines, outcomes = _machines(arguments, order)
    folder, failed = Folder(Path(arguments.folder), machines), 0
    for done, (name, outcome) in enumerate(outcomes, 1):
        folder.store(name, outcome)
        if isinstance(outcome, str):
            failed += 1
            news = f"not measured: {outcome}"
        else:
            news = f"audited Python {outcome.python.version}"
        say(f"[{done} of {len(machines)}] {name}: {news}")
    say(f"measured {len(machines) - failed} of {len(machines)} machines into {arguments.folder}")
    return 3 if failed else 0


def _machines(arguments: Namespace, order: Order) -> tuple[list[str], Iterator[Outcome]]:
    """Return the machines' names, and their outcomes as they come."""
    if arguments.ray:
        from ..capture.ray_cluster import Cluster

        cluster = Cluster(arguments.ray)
        return list(cluster.nodes), cluster.inspect(order, arguments.python)
    if arguments.this_node:
        return [node_name()], _this_node(arguments, order)
    if arguments.hosts_file:
        hosts = checked_hosts(_hosts_in(read_text(arguments.hosts_file, 1)))
    else:
        hosts = checked_hosts(arguments.hosts.replace(",", " ").split())
    if not hosts or arguments.jobs < 1:
        raise InputError("there must be at least one host, and one job")
    python, via = arguments.python or "python3", arguments.via or "ssh"
    return hosts, through_command(order, python, via, hosts, arguments.jobs)


def _hosts_in(text: str) -> Iterator[str]:
    """Yield each line that should be a host, without comments and MPI's `slots=8`."""
    for line in text.splitlines():
        line = re.sub(r"#.*|\s\w+=\S+", "", line).strip()
        if line and not line.startswith("```"):
            yield line


def _this_node(arguments: Namespace, order: Order) -> Iterator[Outcome]:
    try:
        yield node_name(), inspect(order, chosen_python(arguments), arguments.via)
    except EnvauditError as error:
        yield node_name(), str(error)
