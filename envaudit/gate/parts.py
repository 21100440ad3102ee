"""A lock's part for one platform, and whether it is still what the project installs."""

from .. import versions
from ..errors import InputError
from ..findings import listing
from ..fingerprint import Fingerprint, Lock
from ..fingerprint.files import this_platform
from ..pins import PinFile
from .lock import lock_there_too


def part_to_install(lock: Lock, followed: PinFile | None, platform: str | None) -> Fingerprint:
    """Return the named part, or else this machine's or the only one, if it is up to date."""
    by_lower_case = {name.lower(): part for name, part in lock.platforms.items()}
    part = by_lower_case.get((platform or this_platform()).lower())
    if part is None and (platform or len(lock.platforms) > 1):
        message = lock_there_too(lock, platform or this_platform())
        raise InputError(f"{message}, or choose one with --platform")
    part = part or lock.for_platform(this_platform())
    if followed and (stale := behind_the_file(part, followed)):
        advice = f"install from {followed.name}, or run `envaudit lock` again"
        raise InputError(f"{followed.name} has moved on since the lock: {listing(stale)}; {advice}")
    return part


def behind_the_file(part: Fingerprint, followed: PinFile) -> list[str]:
    """Return each package whose locked version is not the followed file's, with both versions."""
    stale = []
    for name, pin in followed.pins_for(part).items():
        package = part.packages.get(name)
        if package and not pin.is_the_users and not pin.admits(package.version):
            stale.append(f"{name} {package.version} → {pin}")
        elif not package and pin.is_required:
            stale.append(f"{name} absent → {pin}")
    return stale


def behind_another(part: Fingerprint, newest: Fingerprint) -> list[str]:
    """Return each package that has another version in the part that was locked last."""
    stale = []
    for name, package in part.packages.items():
        other = newest.packages.get(name)
        if other and versions.differ(package.version, other.version):
            stale.append(f"{name} {package.version} → {other.version}")
    return stale
