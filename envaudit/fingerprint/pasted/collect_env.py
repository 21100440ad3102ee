"""The report of `python -m torch.utils.collect_env`, of any vintage, and vLLM's variant of it."""

import re

from msgspec.structs import replace

from ... import versions
from ...common.variables import numeric_variables
from ..record import (
    FORMAT,
    Fingerprint,
    Gpu,
    Nvidia,
    Package,
    Python,
    System,
    TorchBuilt,
    TorchLoaded,
)
from .entries import merged
from .package_lists import table_row
from .requirements import requirement

_PLACEHOLDERS = {"could not collect", "no cuda", "n/a", "none", ""}
_MARKS = re.compile(
    r"(?:pytorch version|is debug build|is cuda available"
    r"|versions of relevant libraries)\s*(?::|$)|\[(?:pip3?|conda)\] ",
    re.IGNORECASE,
)
_SYSTEMS = {"mac": "Darwin", "windows": "Windows"}


def is_collect_env(lines: list[str]) -> bool:
    return any(_MARKS.match(line.strip()) for line in lines)


def read_collect_env(lines: list[str]) -> Fingerprint:
    lines = [line.strip() for line in lines]
    fields = _fields(lines)
    torch, cuda = fields.get("pytorch version", ""), fields.get("cuda used to build pytorch")
    hip = fields.get("rocm used to build pytorch", "")
    driver, gpus = fields.get("nvidia driver version", ""), _gpus(lines, fields)
    has_nvidia = not hip and (driver or gpus)
    packages, remarks = _packages(lines, torch)
    variables = dict(line.split("=", 1) for line in lines if "=" in line)
    return Fingerprint(
        FORMAT,
        "pasted",
        system=_system(fields),
        python=Python(_python_version(fields.get("python version", ""))),
        settings=numeric_variables(variables),
        torch_built=TorchBuilt(torch, cuda=cuda, hip=hip) if torch and cuda is not None else None,
        torch_loaded=_devices(fields.get("is cuda available", "").lower(), gpus),
        nvidia=Nvidia(driver, gpus=tuple(map(Gpu, gpus))) if has_nvidia else None,
        packages=packages,
        remarks=remarks,
    )


def _fields(lines: list[str]) -> dict[str, str]:
    """Return the first value under each label, in lower case. A placeholder is an empty value."""
    fields: dict[str, str] = {}
    for line in lines:
        label, _, value = line.partition(":")
        label, value = label.strip().lower(), value.strip()
        if label == "pytorch version" and label in fields:
            raise ValueError("holds two collect_env reports; put each in a file of its own")
        fields.setdefault(label, "" if value.lower() in _PLACEHOLDERS else value)
    return fields


def _packages(lines: list[str], torch: str) -> tuple[dict[str, Package], tuple[str, ...]]:
    """Return the listed packages and remarks on them. `torch` is the version that was imported."""
    pip_entries, conda_entries = [], []
    for line in lines:
        if row := re.match(r"\[pip3?\] +(.*)", line, re.IGNORECASE):
            pip_entries.append(requirement(row[1]) or table_row(row[1]))
        elif row := re.match(r"\[conda\] +(.*)", line, re.IGNORECASE):
            conda_entries.append(table_row(row[1]))
    pip, remarks = merged(filter(None, pip_entries))
    packages, _ = merged(filter(None, conda_entries))

    # collect_env asks whichever conda is on PATH, which may describe another environment.
    if "torch" in packages and _contradict(packages["torch"].version, torch):
        claim = f"its conda list has torch {packages['torch'].version}"
        remarks += (f"{claim}, so it describes another environment and is ignored",)
        packages = {}
    for name, package in pip.items():
        condas = packages.get(name)
        if condas is None or _contradict(condas.version, package.version):
            packages[name] = package
    if torch:
        listed = packages.get("torch", Package(""))
        if _contradict(listed.version, torch):
            claim = f"pip lists torch {listed.version}"
            remarks += (f"{claim}, but {torch} is the one that was imported",)
        packages["torch"] = replace(listed, version=torch)
    return dict(sorted(packages.items())), remarks


def _contradict(a: str, b: str) -> bool:
    """Return whether two versions cannot be one installation's. Some lists drop a build's label."""
    labels = {versions.label(a), versions.label(b)} - {""}
    return versions.differ(a, b) or len(labels) > 1


def _python_version(text: str) -> str:
    version = text.partition(" ")[0]
    return version + ".*" if version.count(".") == 1 else version


def _system(fields: dict[str, str]) -> System:
    described = fields.get("os", "")
    release, machine = described, ""
    if match := re.fullmatch(r"(.*) \((\w+)\)", described):
        release, machine = match.groups()
    names = [name for word, name in _SYSTEMS.items() if word in described.lower()]
    name = (names or ["Linux"])[0] if described else ""
    libc = fields.get("libc version", "").replace("-", " ")
    return System(name, release, libc=libc, machine=machine, cpu=fields.get("model name", ""))


def _gpus(lines: list[str], fields: dict[str, str]) -> list[str]:
    names = []
    for line in lines:
        if numbered := re.search(r"(?:^|: )GPU \d+: ([^(]+)", line):
            names.append(numbered[1].strip())
    if not names and fields.get("gpu models and configuration"):
        names.append(fields["gpu models and configuration"])
    return names


def _devices(is_available: str, gpus: list[str]) -> TorchLoaded | None:
    if is_available in ("true", "yes"):
        names = gpus or ["a GPU"]
        return TorchLoaded(devices={f"cuda:{index}": name for index, name in enumerate(names)})
    if is_available in ("false", "no"):
        return TorchLoaded(device_error="CUDA is not available")
    return None
