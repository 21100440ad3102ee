"""Finds the wheel or the conda package for each package of a lock."""

import platform
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import msgspec
from packaging.utils import parse_wheel_filename

from ..errors import InputError, NoSuchRelease
from ..fingerprint import Fingerprint, Package
from ..fingerprint.names import is_known_channel
from ..installer import checked_word, uv
from .lock import platform_of

_UV_PLATFORMS = {
    "Linux x86_64": "x86_64-manylinux_2_40",
    "Linux aarch64": "aarch64-manylinux_2_40",
    "Darwin arm64": "aarch64-apple-darwin",
    "Darwin x86_64": "x86_64-apple-darwin",
    "Windows AMD64": "x86_64-pc-windows-msvc",
}
_UNRESTORABLE = {"editable": "an editable install", "system": "installed by the operating system"}


class Wheels(NamedTuple):
    found: list[dict[str, Any]]  # entries of a pylock.toml
    left_out: dict[str, str]  # why, for each package that no wheel can restore


def python_minor(lock: Fingerprint) -> str:
    return checked_word(".".join(lock.python.version.split(".")[:2]))


def is_conda(lock: Fingerprint) -> bool:
    return any(package.installer == "conda" for package in lock.packages.values())


def find_wheels(lock: Fingerprint, index_options: Sequence[str]) -> Wheels:
    pins, left_out = exact_pins(lock)
    try:
        found = _resolve(lock, list(pins.values()), index_options)
    except NoSuchRelease:  # uv names only the first that it cannot find
        with ThreadPoolExecutor(8) as pool:
            answers = dict(
                zip(pins, pool.map(lambda pin: _resolve_one(lock, pin, index_options), pins.values()), strict=True)
            )
        found = [answer for answer in answers.values() if not isinstance(answer, str)]
        left_out |= {name: answer for name, answer in answers.items() if isinstance(answer, str)}
    return Wheels([_entry(package, lock.packages[package["name"]]) for package in found], left_out)


def conda_specs(lock: Fingerprint) -> tuple[list[str], list[str]]:
    """The channels, and each conda package with its exact build."""
    python = lock.python
    listed = [(python.channel, f"python={python.version}", python.build.removeprefix("conda "))]
    listed += [
        (package.channel, package.conda_name, package.build)
        for package in lock.packages.values()
        if package.installer == "conda"
    ]
    channels = [
        checked_word("defaults" if channel == "main" else channel)
        for channel, _, _ in listed
        if channel not in ("", "local") and is_known_channel(channel)
    ]
    specs = [
        "=".join(map(checked_word, [*name.split("="), *filter(None, [build])])) for _, name, build in listed if name
    ]
    return list(dict.fromkeys(channels)) or ["conda-forge"], specs


def exact_pins(lock: Fingerprint) -> tuple[dict[str, str], dict[str, str]]:
    """`===`, because `==2.13.0` also admits 2.13.0+cpu."""
    pins, left_out = {}, {}
    for name, package in lock.packages.items():
        if package.from_source or package.installer in _UNRESTORABLE:
            left_out[name] = _UNRESTORABLE.get(package.installer, "installed from a repository or a folder")
        elif package.installer != "conda":
            pins[name] = f"{checked_word(name)}==={checked_word(package.version)}"
    return pins, left_out


def _resolve(lock: Fingerprint, pins: list[str], index_options: Sequence[str]) -> list[dict[str, Any]]:
    options = [
        "--no-deps",
        "--only-binary=:all:",
        "--format=pylock.toml",
        f"--python-version={python_minor(lock)}",
        *index_options,
    ]
    if platform_of(lock) != f"{platform.system()} {platform.machine()}":
        if platform_of(lock) not in _UV_PLATFORMS:
            raise InputError(f"a lock for {platform_of(lock)} can only be exported there")
        options.append(f"--python-platform={_UV_PLATFORMS[platform_of(lock)]}")
    packages: list[dict[str, Any]] = msgspec.toml.decode(
        uv("pip", "compile", "-", *options, stdin="\n".join(pins))
    ).get("packages", [])
    return packages


def _resolve_one(lock: Fingerprint, pin: str, index_options: Sequence[str]) -> dict[str, Any] | str:
    try:
        return _resolve(lock, [pin], index_options)[0]
    except NoSuchRelease:
        hint = "; name the index of such builds with --extra-index-url or --find-links" if "+" in pin else ""
        return f"found no wheel of {pin.partition('===')[2]}{hint}"


def _entry(resolved: dict[str, Any], package: Package) -> dict[str, Any]:
    """Return a package's entry in a pylock.toml. Of several wheels that fit, it has the locked one."""
    wheels, locked = [], []
    for found in resolved["wheels"]:
        wheel = {key: found[key] for key in ("url", "path", "hashes") if key in found}
        path = unquote(urlsplit(wheel["url"]).path) if "url" in wheel else wheel["path"]
        wheel["name"] = path.rpartition("/")[2]
        wheels.append(wheel)
        if package.build in map(str, parse_wheel_filename(wheel["name"])[3]):
            locked.append(wheel)
    return {"name": resolved["name"], "version": resolved["version"], "wheels": locked or wheels}
