class EnvauditError(Exception):
    """The root of everything that envaudit raises. Its message is written for the user."""


class InputError(EnvauditError):
    """A file, an option or a target that cannot be used."""


class CaptureError(EnvauditError):
    """The inspector started but did not finish."""
