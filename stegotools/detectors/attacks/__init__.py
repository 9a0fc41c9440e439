"""Tests that need no training by the user. Each looks at one image and returns a `Finding`."""

from typing import Any, NamedTuple

from ...errors import StegError


class Finding(NamedTuple):
    """What one test saw.

    `score` is higher for stegos, and means the same for every size of image. `rate` is the
    estimated payload, in bits per sample or per non-zero AC coefficient, if the test gives one.
    `details` are JSON-compatible, such as the rate of each channel.
    """

    score: float
    rate: float | None = None
    details: dict[str, Any] = {}  # noqa: RUF012


class Inapplicable(StegError):
    """The image is sound, but a test can say nothing about it. The message tells why."""
