"""The machines that files, folders and fingerprints stand for."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..fingerprint import Fingerprint, load
from ..fingerprint.text import FilePath

Source = Fingerprint | FilePath


class Machine(NamedTuple):
    name: str
    source: Source
    is_from_a_folder: bool = False  # if so, an unreadable file is no wrong usage


def loaded(source: Source) -> Fingerprint:
    return source if isinstance(source, Fingerprint) else load(source)


def machines_in(sources: Sequence[Source]) -> Iterator[Machine]:
    """Yield each machine, named by its file's stem or, if two would share one, by its path."""
    machines = []
    for number, source in enumerate(sources, 1):
        machines += _expanded(source, number)
    are_distinct = len({machine.name for machine in machines}) == len(machines)
    for name, source, is_from_a_folder in machines:
        if not isinstance(source, Fingerprint):
            name = name if are_distinct else str(source)
            if not is_from_a_folder and not Path(source).is_file():
                source = load(source)  # a pipe, which can be read only once
        yield Machine(name, source, is_from_a_folder)


def _expanded(source: Source, number: int) -> list[Machine]:
    if isinstance(source, Fingerprint):
        return [Machine(f"#{number}", source)]
    if not Path(source).is_dir():
        return [Machine(Path(source).stem, source)]
    files = fingerprint_files(source)
    if not files:
        raise InputError(
            f"{source}: the folder holds no .json file; fill it with `envaudit collect`"
        )
    return [Machine(file.stem, file, is_from_a_folder=True) for file in files]


def fingerprint_files(folder: FilePath) -> list[Path]:
    """Return the files of a folder that each stand for a machine, in order."""
    visible = [file for file in Path(folder).iterdir() if not file.name.startswith(".")]
    return sorted(file for file in visible if file.suffix.lower() == ".json")
