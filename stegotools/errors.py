"""Failures that are the input's fault. Their text is what the user reads."""


class StegError(ValueError):
    """Input that cannot be processed. The message names the cause, in one line."""


class UsageError(StegError):
    """Options that cannot work together or with this input."""


def reason_for(error: Exception) -> str:
    """Return what went wrong, without Python's decoration where the cause is an ordinary one."""
    if isinstance(error, StegError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    if isinstance(error, MemoryError):
        return "out of memory"
    return f"internal error: {error!r}"


class about:
    """Puts a file's name in front of the failures inside a `with` block."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, StegError | OSError) and not isinstance(error, BrokenPipeError):
            named = UsageError if isinstance(error, UsageError) else StegError
            raise named(f"{self.name}: {reason_for(error)}") from error
