"""The pins of a requirements file, with the files that it includes."""

from typing import Any

from ..common.names import normalise
from ..errors import InputError
from ..fingerprint.text import FilePath
from .pin import Pins, Platform


class OtherKindOfList(InputError):
    """The file is none that an installer pins versions in."""


def read_requirements(path: FilePath) -> list[Any]:
    """Return each requirement that has a name. Raise InputError if pip would refuse a line."""
    from pip_requirements_parser import InstallationError, RequirementsFile  # slow to import

    try:
        file = RequirementsFile.from_file(str(path), include_nested=True)
    except UnicodeError as error:
        raise OtherKindOfList(f"{path}: not text that pip can read; save it as UTF-8") from error
    except (InstallationError, RecursionError) as error:
        raise InputError(f"{path}: {str(error).partition('|n')[0]}") from error
    for invalid in file.invalid_lines:
        if not invalid.line.startswith("```"):
            message = f"{invalid.filename}: line {invalid.line_number} is no requirement"
            kinds = "uv.lock, pylock.toml, poetry.lock or requirements file"
            raise OtherKindOfList(f"{message}; expected a {kinds}")
    named = [each for each in file.requirements if each.name]
    if not named:
        raise OtherKindOfList(f"{path}: it lists no package; name a lock or requirements file")
    return named


def requirement_pins(requirements: list[Any], platform: Platform) -> Pins:
    ranges: dict[str, list[str]] = {}
    pins = Pins()
    for each in requirements:
        marker = str(each.marker or "")
        says_nothing = each.link and not each.specifier  # an address, which may hold any version
        if platform.allows(marker) and not says_nothing:
            pins.add(each.name, "", platform.requires(marker) and not each.is_constraint)
            ranges.setdefault(normalise(each.name), []).extend(map(str, each.specifier))
    for name, pin in pins.items():  # pip obeys every line that names a package
        exact = [each for each in ranges[name] if each.startswith("==") and "*" not in each]
        pin.ranges = [",".join(dict.fromkeys(exact or ranges[name]))]
    return pins
