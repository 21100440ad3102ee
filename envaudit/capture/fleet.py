"""Fingerprints many machines into a folder, a file for each."""

import re
import shlex
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from ..errors import EnvauditError, InputError
from ..fingerprint import FORMAT, Fingerprint, save
from ..fingerprint.files import LARGEST_MIB, is_fingerprint, parse
from ..fingerprint.text import read_text
from . import Order, inspect

Outcome = tuple[str, Fingerprint | str]  # a machine, with its fingerprint or why there is none
_HOST = re.compile(r"\w[\w.@:/-]*")

# A transport's message may name any user, host or address, so a file keeps only these phrases.
_KNOWN_REASONS = re.compile(
    r"it had not finished|stopped midway|gave no answer in [\d.]+ s|cannot run"
    r"|killed by SIG[A-Z]+|exited with status \d+|connection (?:refused|timed out|closed|reset)"
    r"|no route to host|network is unreachable|could not resolve hostname|permission denied"
    r"|host key verification failed|too many authentication failures|no such (?:file|container)"
    r"|not found|is not running|needs Python 3\.7 or later"
    r"|no probe of an installed library matches",
    re.IGNORECASE,
)


class Folder:
    """A file for each machine. It first says "not finished", so no interrupted run looks fine."""

    def __init__(self, path: Path, machines: Iterable[str]) -> None:
        self.files = {}
        for machine in machines:
            stem = re.sub(r"[^\w.-]", "_", machine.rpartition("@")[2])
            self.files[machine] = path / f"{stem}.json"
        if len({str(file).lower() for file in self.files.values()}) < len(self.files):
            raise InputError("two of the hosts would share one file name; list each host once")
        earlier = [file for file in self.files.values() if _holds_results(file)]
        try:
            path.mkdir(parents=True, exist_ok=True)
            for file in earlier:
                file.replace(file.with_suffix(".earlier"))
            for name in self.files:
                self.store(name, "it had not finished")
        except OSError as error:
            raise InputError(
                f"cannot write {path}: {error.strerror}; choose another folder"
            ) from error

    def store(self, name: str, outcome: Fingerprint | str) -> None:
        if isinstance(outcome, str):
            save(Fingerprint(FORMAT, "facts", failure=_public_reason(outcome)), self.files[name])
        else:
            save(outcome, self.files[name])


def _public_reason(message: str) -> str:
    phrases = dict.fromkeys(phrase.lower() for phrase in _KNOWN_REASONS.findall(message))
    return ", ".join(phrases) or "it failed, for the reason that collect showed"


def _holds_results(file: Path) -> bool:
    """Return whether an earlier collection left results in a file. Raise if it is another's."""
    if not file.exists() or not file.stat().st_size:
        return False
    text = read_text(file, LARGEST_MIB)
    if not is_fingerprint(text):
        raise InputError(f"{file} is not a fingerprint; writing there would lose it")
    try:
        return not parse(text, file).failure
    except InputError:
        return True


def checked_hosts(hosts: Iterable[str]) -> list[str]:
    listed = list(dict.fromkeys(hosts))
    for host in listed:
        if not _HOST.fullmatch(host):  # one that starts with a dash would be an option of ssh
            raise InputError(f"{host!r} is not a host's name; give names such as gpu1 or user@gpu1")
    return listed


def through_command(
    order: Order, python: str, via: str, hosts: list[str], jobs: int
) -> Iterator[Outcome]:
    """Yield each host's outcome as it comes, reaching `jobs` hosts at a time through `via`."""

    def visit(host: str) -> Outcome:
        transport = via.replace("{host}", host) if "{host}" in via else f"{via} {shlex.quote(host)}"
        try:
            return host, inspect(order, python, transport)
        except EnvauditError as error:
            return host, str(error)

    pool = ThreadPoolExecutor(jobs)
    try:
        for visited in as_completed(pool.submit(visit, host) for host in hosts):
            yield visited.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
