"""Failures that are shown to the user as one message, without a traceback."""


class ForecastError(Exception):
    """The work was attempted and could not be finished."""

    exit_code = 1


class InputError(ForecastError):
    """A setting, file or run folder is unusable. The message names the cause and the fix."""

    exit_code = 2
