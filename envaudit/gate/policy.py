"""envaudit.yaml: what the gate lets through. It is read strictly, so no misspelt rule is lost."""

# Most checks have no policy to read.
__lazy_modules__ = ["difflib", "envaudit.gate.plain_yaml", "packaging.specifiers"]

import datetime
import re
from collections.abc import Collection
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from ..codes import CODES
from ..common.names import normalise
from ..compare.results import default_limit
from ..errors import InputError
from ..fingerprint.text import FilePath, read_text, unfenced
from ..severity import SEVERITIES, Severity
from . import default_policy_file
from .plain_yaml import parse_plain

LARGEST_MIB = 1
DTYPES = ("float64", "float32", "bfloat16", "float16")
Words = Annotated[str, Meta(pattern=r"\S")]


class Waiver(Struct, frozen=True):
    reason: Words
    differences: Annotated[tuple[Words, ...], Meta(min_length=1)]
    expires: datetime.date | None = None


class Policy(Struct, frozen=True):
    probes: tuple[str, ...] = ()
    workloads: tuple[Words, ...] = ()  # what `try` runs
    severities: dict[str, Severity] = msgspec.field(default_factory=dict)
    versions: dict[str, str] = msgspec.field(default_factory=dict)
    devices: tuple[Annotated[str, Meta(pattern=r"^(cpu|mps|cuda(:\d+)?)$")], ...] = ()
    tolerances: dict[str, Annotated[float, Meta(ge=0, le=1)]] = msgspec.field(default_factory=dict)
    waivers: tuple[Waiver, ...] = ()

    def limit(self, probe: str, dtype: str, /, *devices: str) -> float:
        """Return the gap up to which two results of a probe count as the same."""
        for glob, tolerance in self.tolerances.items():
            if glob not in DTYPES and fnmatchcase(probe.lower(), glob):
                return tolerance
        return self.tolerances.get(dtype, default_limit(probe, dtype, *devices))


def load_policy(path: FilePath) -> Policy:
    text = read_text(path, LARGEST_MIB)
    try:
        return _validated(parse_plain(unfenced(text)) or {})
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error


def policy_at(path: FilePath | None) -> Policy:
    """Return the named policy, or else the default one, which need not exist."""
    path = path or default_policy_file()
    return load_policy(path) if path else Policy()


def _validated(document: Any) -> Policy:
    """Return the policy in parsed YAML, or raise ValueError with the first thing that is wrong."""
    if not isinstance(document, dict):
        raise ValueError(f"expected keys such as {', '.join(Policy.__struct_fields__)}")
    _require_known(document, Policy.__struct_fields__, "key")
    fields = {key: value for key, value in document.items() if value is not None}
    for waiver in _entries(fields, "waivers", list):
        if isinstance(waiver, dict):
            _require_known(waiver, Waiver.__struct_fields__, "key of a waiver")
            _require_plain_date(waiver.get("expires"))
    for code, severity in _entries(fields, "severities", dict).items():
        fields["severities"][code] = str(severity).lower()
        _require_known([code], CODES, "code under severities")
        _require_known([str(severity).lower()], SEVERITIES, f"severity for {code}")
    for name, tolerance in _entries(fields, "tolerances", dict).items():
        is_a_glob = "." in name or "*" in name
        if not is_a_glob:
            _require_known([name], DTYPES, "dtype under tolerances")
        fields["tolerances"][name] = _number(tolerance, f"tolerances: {name}")
    for key in ("probes", "workloads", "devices"):
        if isinstance(fields.get(key), str):  # one item may stand without its list
            fields[key] = [fields[key]]
    fields["devices"] = [str(device).lower() for device in fields.get("devices", [])]
    policy = msgspec.convert(fields, Policy, strict=False)
    ranges = {normalise(name): _range(name, allowed) for name, allowed in policy.versions.items()}
    return msgspec.structs.replace(policy, versions=ranges)


def _entries(fields: dict[str, Any], key: str, kind: type) -> Any:
    """Return a field, or nothing for one of the wrong kind, which the conversion then names."""
    return fields[key] if isinstance(fields.get(key), kind) else kind()


def _require_known(names: Collection[str], known: Collection[str], what: str) -> None:
    for name in names:
        if name not in known:
            (nearest,) = get_close_matches(name[:100], known, n=1, cutoff=0)
            raise ValueError(f"{name} is not a valid {what}; the nearest is {nearest}")


def _require_plain_date(text: Any) -> None:
    if text and not re.fullmatch(r"\d{4}-\d\d-\d\d", str(text)):
        raise ValueError(f"expires: {text} is not written as year-month-day, such as 2030-06-30")


def _number(text: Any, where: str) -> float:
    try:
        return float(text)
    except (TypeError, ValueError):
        raise ValueError(f"{where}: {text} is not a number") from None


def _range(name: str, allowed: str) -> str:
    """Return a range of versions in its standard form. A bare 2.10 means any 2.10."""
    if allowed in ("*", "any"):
        specifier = ""
    elif re.fullmatch(r"[\d.]+", allowed):
        specifier = f"=={allowed}.*"
    elif allowed[:1].isdigit():
        specifier = f"=={allowed}"
    else:
        specifier = allowed
    try:
        return str(SpecifierSet(specifier))
    except InvalidSpecifier:
        raise ValueError(
            f"versions: {name}: {allowed} is not a range such as '>=1.26,<2'"
        ) from None
