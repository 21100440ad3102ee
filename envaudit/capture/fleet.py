"""Fingerprints many machines into a folder, a file for each."""

import os
import re
import shlex
import socket
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from ..errors import EnvauditError, InputError
from ..fingerprint import FORMAT, Fingerprint, load, save
from ..inspector.privacy import scrub
from . import Order, inspect

Outcome = tuple[str, Fingerprint | str]  # a machine's name, with its fingerprint or why there is none
_HOST = re.compile(r"\w[\w.@:/-]*")


class Folder:
    """Each machine starts as a file that says it has not finished, so an interrupted run leaves none looking fine."""

    def __init__(self, path: Path, machines: Iterable[str]) -> None:
        self.files = {name: path / (re.sub(r"[^\w.-]", "_", name.rpartition("@")[2]) + ".json") for name in machines}
        if len({str(file).lower() for file in self.files.values()}) < len(self.files):
            raise InputError("two of the hosts would share one file name")
        try:
            path.mkdir(parents=True, exist_ok=True)
            for name, file in self.files.items():
                if file.exists() and not _is_a_failure(file):
                    file.replace(file.with_suffix(".earlier"))
                self.store(name, "it had not finished")
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from error

    def store(self, name: str, outcome: Fingerprint | str) -> None:
        if isinstance(outcome, str):
            save(Fingerprint(FORMAT, "facts", failure=scrub(outcome.replace(name, "<host>"))), self.files[name])
        else:
            save(outcome, self.files[name])


def _is_a_failure(file: Path) -> bool:
    try:
        return bool(load(file).failure)
    except InputError:
        return False


def checked_hosts(hosts: Iterable[str]) -> list[str]:
    listed = list(dict.fromkeys(hosts))
    for host in listed:
        if not _HOST.fullmatch(host):  # one that starts with a dash would be an option of ssh
            raise InputError(f"{host!r} is not a host's name")
    return listed


def through_command(order: Order, python: str, via: str, hosts: list[str], jobs: int) -> Iterator[Outcome]:
    def visit(host: str) -> Outcome:
        try:
            return host, inspect(
                order, python, via.replace("{host}", host) if "{host}" in via else f"{via} {shlex.quote(host)}"
            )
        except EnvauditError as error:
            return host, str(error)

    pool = ThreadPoolExecutor(jobs)
    try:
        for visited in as_completed(pool.submit(visit, host) for host in hosts):
            yield visited.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def node_name() -> str:
    """torchrun can put several nodes on one host, so its number for the node is part of the name."""
    name = os.environ.get("SLURMD_NODENAME") or socket.gethostname().partition(".")[0]
    return f"{name}-node{os.environ['GROUP_RANK']}" if "GROUP_RANK" in os.environ else name


def is_first_on_node() -> bool:
    return os.environ.get("LOCAL_RANK", os.environ.get("SLURM_LOCALID", "0")) == "0"
