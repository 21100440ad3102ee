"""The parts of the names that a fingerprint uses."""


def library_of(probe: str) -> str:
    return probe.partition(".")[0]


def device_type(device: str) -> str:
    return device.partition(":")[0]


def public(version: str) -> str:
    """2.13.0+cpu and 2.13.0 are two builds of one version."""
    return version.partition("+")[0]


def is_known_channel(channel: str) -> bool:
    """Return whether a conda channel's name was stored, and not withheld as private."""
    return channel != "private" and "<" not in channel
