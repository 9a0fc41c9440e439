"""Failures that are the input's fault. Their text is what the user reads."""


class StegError(ValueError):
    """Input that cannot be processed. The message names the cause, in one line."""


class UsageError(StegError):
    """Options that cannot work together or with this input."""
