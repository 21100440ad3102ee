"""A lock in the formats that installers read. People commit these, so addresses must be public."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import yaml
from packaging.pylock import Pylock

from ..addresses import HIDDEN, local_path, public_location, public_url
from ..fingerprint import Fingerprint
from .wheels import Wheels, conda_specs, exact_pins, python_minor


class Addresses:
    """Makes addresses fit for a file in `folder`, and remembers whether it hid a part of one."""

    def __init__(self, folder: Path, keep_paths: bool = False) -> None:
        self.folder = folder
        self.keep_paths = keep_paths
        self.hid_a_part = False

    def public(self, address: str) -> str:
        path = local_path(address)
        if path is None:
            public = public_url(address, self.keep_paths)
        else:
            public = public_location(path, self.folder, self.keep_paths)
        self.hid_a_part = self.hid_a_part or HIDDEN in public
        return public


def as_pylock(lock: Fingerprint, wheels: Wheels, addresses: Addresses | None) -> str:
    """Return a pylock.toml. Without `addresses` it keeps every secret, and is only for uv."""
    packages = []
    for package in wheels.found:
        if addresses:
            public = [_public_wheel(wheel, addresses) for wheel in package["wheels"]]
            package = package | {"wheels": public}
        packages.append(package)
    document = {
        "lock-version": "1.0",
        "created-by": "envaudit",
        "requires-python": f"=={python_minor(lock)}.*",
        "packages": packages,
    }
    Pylock.from_dict(document)
    return msgspec.toml.encode(document).decode()


def as_requirements(wheels: Wheels, index_options: Sequence[str], addresses: Addresses) -> str:
    """Return a requirements file with hashes. `index_options` has each option before its value."""
    lines = []
    for option, address in zip(index_options[::2], index_options[1::2], strict=True):
        public = addresses.public(address)
        # pip takes a folder as a page of links, but as an index only with file:// before it.
        if HIDDEN in public or (local_path(address) and option != "--find-links"):
            lines.append(f"# Install with {option} and the whole address of {public}")
        else:
            lines.append(f"{option} {shlex.quote(public)}")
    for package in wheels.found:
        hashes = [f"--hash=sha256:{wheel['hashes']['sha256']}" for wheel in package["wheels"]]
        lines.append(" \\\n    ".join([f"{package['name']}==={package['version']}", *hashes]))
    return "".join(f"{line}\n" for line in lines)


def as_conda_environment(lock: Fingerprint) -> tuple[str, dict[str, str]]:
    """Return an environment.yml, and why each package that it lacks is left out."""
    pins, left_out = exact_pins(lock)
    channels, specs = conda_specs(lock)
    if "defaults" not in channels:
        channels.append("nodefaults")
    dependencies: list[object] = [*specs]
    if pins:
        dependencies.append({"pip": list(pins.values())})
    return yaml.safe_dump({"channels": channels, "dependencies": dependencies}), left_out


def _public_wheel(wheel: dict[str, Any], addresses: Addresses) -> dict[str, Any]:
    address = wheel.get("url") or wheel["path"]
    key = "path" if local_path(address) else "url"
    return {"name": wheel["name"], key: addresses.public(address), "hashes": wheel["hashes"]}
