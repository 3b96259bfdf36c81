"""Errors whose message is meant for the user: one line that names the cause."""

from collections.abc import Iterator
from contextlib import contextmanager


class MmpError(ValueError):
    """Input that cannot be used."""


class NoRouteError(MmpError):
    """No route joins the start and the goal."""


class MissingLayerError(MmpError):
    """A grid lacks a layer that a model needs."""


class MissingTransformError(MmpError):
    """No chain of transforms joins two frames at some time."""


class UnusableDemonstrationError(MmpError):
    """No part of a demonstration can be learned from."""


def explained(error: Exception) -> str:
    """The line for a user, of any error."""
    return str(error) if isinstance(error, MmpError) else f"unexpected error: {error!r}"


@contextmanager
def concerning(subject: object, kind: type[MmpError] = MmpError) -> Iterator[None]:
    """Put `subject`, such as a file's name, before the message of any error of that `kind` in the block."""
    try:
        yield
    except kind as error:
        raise type(error)(f"{subject}: {error}") from error
