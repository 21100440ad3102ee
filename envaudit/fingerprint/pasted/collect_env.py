"""The report of `python -m torch.utils.collect_env`, of any vintage, and vLLM's variant of it."""

import re

from msgspec.structs import replace

from ...inspector.facts.settings import numeric_variables
from ..record import FORMAT, Fingerprint, Gpu, Nvidia, Package, Python, System, TorchBuilt, TorchLoaded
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
    fields: dict[str, str] = {}
    for label, _, value in (line.partition(":") for line in lines):
        if label.strip().lower() == "pytorch version" and "pytorch version" in fields:
            raise ValueError("holds two collect_env reports; put each in a file of its own")
        fields.setdefault(label.strip().lower(), "" if value.strip().lower() in _PLACEHOLDERS else value.strip())
    torch, cuda = fields.get("pytorch version", ""), fields.get("cuda used to build pytorch")
    packages, remarks = _packages(lines, torch)
    gpus = _gpus(lines, fields)
    hip = fields.get("rocm used to build pytorch", "")
    driver = fields.get("nvidia driver version", "")
    return Fingerprint(
        FORMAT,
        "pasted",
        system=_system(fields),
        python=Python(_python_version(fields.get("python version", ""))),
        settings=numeric_variables(
            {name: value for name, equals, value in (line.partition("=") for line in lines) if equals}
        ),
        torch_built=TorchBuilt(torch, cuda=cuda, hip=hip) if torch and cuda is not None else None,
        torch_loaded=_devices(fields.get("is cuda available", "").lower(), gpus),
        nvidia=Nvidia(driver, gpus=tuple(map(Gpu, gpus))) if not hip and (driver or gpus) else None,
        packages=packages,
        remarks=remarks,
    )


def _packages(lines: list[str], torch: str) -> tuple[dict[str, Package], tuple[str, ...]]:
    rows = [
        (match[1].lower(), match[2])
        for line in lines
        if (match := re.match(r"\[(pip|conda)3?\] +(.*)", line, re.IGNORECASE))
    ]
    pip, remarks = merged(filter(None, (requirement(row) or table_row(row) for tool, row in rows if tool == "pip")))
    conda, _ = merged(filter(None, (table_row(row) for tool, row in rows if tool == "conda")))
    # collect_env asks whichever conda is on PATH, which may describe another environment altogether.
    if torch and "torch" in conda and conda["torch"].version and not _is_same_release(conda["torch"].version, torch):
        remarks += (
            f"its conda list has torch {conda['torch'].version}, so it describes another environment and is ignored",
        )
        conda = {}
    packages = conda | {
        name: package
        for name, package in pip.items()
        if name not in conda or not _is_same_release(conda[name].version, package.version)
    }
    if torch:
        listed = packages.get("torch", Package(""))
        if listed.version and not _is_same_release(listed.version, torch):
            remarks += (f"pip lists torch {listed.version}, but {torch} is the one that was imported",)
        packages["torch"] = replace(listed, version=torch)
    return dict(sorted(packages.items())), remarks


def _is_same_release(a: str, b: str) -> bool:
    (release_a, _, label_a), (release_b, _, label_b) = a.partition("+"), b.partition("+")
    return release_a == release_b and (label_a == label_b or not (label_a and label_b))


def _python_version(text: str) -> str:
    version = text.partition(" ")[0]
    return version + ".*" if version.count(".") == 1 else version


def _system(fields: dict[str, str]) -> System:
    described = fields.get("os", "")
    release, machine = match.groups() if (match := re.fullmatch(r"(.*) \((\w+)\)", described)) else (described, "")
    name = next((name for word, name in _SYSTEMS.items() if word in described.lower()), "Linux" if described else "")
    return System(
        name,
        release,
        libc=fields.get("libc version", "").replace("-", " "),
        machine=machine,
        cpu=fields.get("model name", ""),
    )


def _gpus(lines: list[str], fields: dict[str, str]) -> list[str]:
    numbered = [match[1].strip() for line in lines if (match := re.search(r"(?:^|: )GPU \d+: ([^(]+)", line))]
    return numbered or list(filter(None, [fields.get("gpu models and configuration")]))


def _devices(available: str, gpus: list[str]) -> TorchLoaded | None:
    if available in ("true", "yes"):
        return TorchLoaded(devices={f"cuda:{index}": name for index, name in enumerate(gpus or ["a GPU"])})
    return TorchLoaded(device_error="CUDA is not available") if available in ("false", "no") else None
