"""Failures that are shown to the user as one message, without a traceback."""


class ForecastError(Exception):
    """The work was attempted and could not be finished."""

    exit_code = 1


class InputError(ForecastError):
    """A setting, file or run folder is unusable. The message names the cause and the fix."""

    exit_code = 2


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM. It is no Exception, so that nothing mistakes it for a failed job."""

    def __init__(self, signal: int) -> None:
        super().__init__("interrupted")
        self.exit_code = 128 + signal


def describe(error: BaseException) -> str:
    """The message, with any advice that was added on its way up."""
    message = "out of memory" if isinstance(error, MemoryError) else str(error)
    return "; ".join([message, *getattr(error, "__notes__", [])[-1:]])
