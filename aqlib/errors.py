"""Errors that are shown to the user as a message, without a traceback."""


class InputError(ValueError):
    """Invalid input. The message names the file or parameter, the cause and the fix.

    Examples
    --------
    >>> raise InputError("horizon must be 1 to 96; got 120")
    Traceback (most recent call last):
    aqlib.errors.InputError: horizon must be 1 to 96; got 120
    """

    def _render_traceback_(self) -> list[str]:
        # Jupyter displays this instead of a traceback.
        return [str(self)]


class DatasetUnavailableError(InputError):
    """A data set that is not on disk and cannot be downloaded.

    Examples
    --------
    >>> issubclass(DatasetUnavailableError, InputError)
    True
    """
