class EnvauditError(Exception):
    """The root of everything that envaudit raises. Its message is written for the user."""


class InputError(EnvauditError):
    """A file, an option or a target that cannot be used."""


class CaptureError(EnvauditError):
    """The target could not be measured."""


class InstallError(EnvauditError):
    """uv or micromamba failed."""


class NoSuchRelease(InstallError):
    """The index answered, and has no wheel that fits."""


class CheckFailed(EnvauditError):
    """Raised by `Report.enforce`. The message lists the first findings."""
