"""Finds the wheel or the conda package for each package of a lock."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import msgspec
from packaging.utils import parse_wheel_filename

from .. import versions
from ..common.names import is_known_channel
from ..errors import InputError, NoSuchRelease
from ..fingerprint import Fingerprint, Package
from ..fingerprint.files import this_platform
from ..installer import checked_word, uv

_UV_PLATFORMS = {
    "Linux x86_64": "x86_64-manylinux_2_40",
    "Linux aarch64": "aarch64-manylinux_2_40",
    "Darwin arm64": "aarch64-apple-darwin",
    "Darwin x86_64": "x86_64-apple-darwin",
    "Windows AMD64": "x86_64-pc-windows-msvc",
}
_UNRESTORABLE = {"editable": "an editable install", "system": "installed by the operating system"}


Entry = dict[str, Any]  # a package in a pylock.toml


class Wheels(NamedTuple):
    found: list[Entry]
    left_out: dict[str, str]  # why, for each package that no wheel can restore


def python_minor(lock: Fingerprint) -> str:
    return checked_word(".".join(map(str, versions.numbers(lock.python.version)[:2])))


def is_conda(lock: Fingerprint) -> bool:
    return any(package.installer == "conda" for package in lock.packages.values())


def find_wheels(lock: Fingerprint, index_options: Sequence[str]) -> Wheels:
    """Ask the indexes for the wheel of each package that is not conda's."""
    pins, left_out = exact_pins(lock)
    try:
        found = _resolve(lock, list(pins.values()), index_options)
    except NoSuchRelease:  # uv names only the first that it cannot find, so ask for each alone
        found = []
        with ThreadPoolExecutor(8) as pool:
            asked = {
                name: pool.submit(_resolve, lock, [pins[name]], index_options) for name in pins
            }
        for name, answer in asked.items():
            try:
                found += answer.result()
            except NoSuchRelease:
                left_out[name] = _why_no_wheel(lock.packages[name].version)
    return Wheels([_entry(package, lock.packages[package["name"]]) for package in found], left_out)


def conda_specs(lock: Fingerprint) -> tuple[list[str], list[str]]:
    """Return the channels, and each conda package with its exact build."""
    python = lock.python
    listed = [(python.channel, f"python={python.version}", python.build.removeprefix("conda "))]
    for package in lock.packages.values():
        if package.installer == "conda":
            listed.append((package.channel, package.conda_name, package.build))
    channels, specs = [], []
    for channel, name_and_version, build in listed:
        if channel not in ("", "local") and is_known_channel(channel):
            channels.append(checked_word("defaults" if channel == "main" else channel))
        if name_and_version:
            words = name_and_version.split("=") + ([build] if build else [])
            specs.append("=".join(map(checked_word, words)))
    return list(dict.fromkeys(channels)) or ["conda-forge"], specs


def exact_pins(lock: Fingerprint) -> tuple[dict[str, str], dict[str, str]]:
    """Return the pin of each package that an index may have, and why each other one is left out."""
    pins, left_out = {}, {}
    for name, package in lock.packages.items():
        if package.installer in _UNRESTORABLE:
            left_out[name] = _UNRESTORABLE[package.installer]
        elif package.from_source:
            left_out[name] = "installed from a repository or a folder"
        elif package.installer != "conda":
            # With three signs, because ==2.13.0 also admits 2.13.0+cpu.
            pins[name] = f"{checked_word(name)}==={checked_word(package.version)}"
    return pins, left_out


def _resolve(lock: Fingerprint, pins: list[str], index_options: Sequence[str]) -> list[Entry]:
    options = ["--no-deps", "--only-binary=:all:", "--format=pylock.toml", *index_options]
    options.append(f"--python-version={python_minor(lock)}")
    if lock.platform != this_platform():
        if lock.platform not in _UV_PLATFORMS:
            raise InputError(f"a lock for {lock.platform} can only be exported there")
        options.append(f"--python-platform={_UV_PLATFORMS[lock.platform]}")
    pylock = uv("pip", "compile", "-", *options, stdin="\n".join(pins), **_macos_of(lock))
    return list(msgspec.toml.decode(pylock).get("packages", []))


def _macos_of(lock: Fingerprint) -> dict[str, str]:
    """Return the variable that tells uv the macOS which the locked wheels need, if any do."""
    tags = (re.search(r"macosx_(\d+)_(\d+)", each.build) for each in lock.packages.values())
    newest = max(((int(tag[1]), int(tag[2])) for tag in tags if tag), default=(0, 0))
    return {"MACOSX_DEPLOYMENT_TARGET": "{}.{}".format(*newest)} if newest > (13, 0) else {}


def _why_no_wheel(version: str) -> str:
    why = f"found no wheel of {version}"
    if versions.label(version):
        why += "; name the index of such builds with --extra-index-url or --find-links"
    return why


def _entry(resolved: Entry, package: Package) -> Entry:
    """Return a package's entry. Of several wheels that fit, it has only the locked one."""
    wheels, locked = [], []
    for found in resolved["wheels"]:
        wheel = {key: found[key] for key in ("url", "path", "hashes") if key in found}
        path = unquote(urlsplit(wheel["url"]).path) if "url" in wheel else wheel["path"]
        wheel["name"] = path.rpartition("/")[2]
        wheels.append(wheel)
        if package.build in map(str, parse_wheel_filename(wheel["name"])[3]):
            locked.append(wheel)
    return {"name": resolved["name"], "version": resolved["version"], "wheels": locked or wheels}
