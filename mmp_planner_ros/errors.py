"""Errors whose message is meant for the user: one line that names the cause."""


class MmpError(ValueError):
    """Input that cannot be used."""


class NoRouteError(MmpError):
    """No route joins the start and the goal."""


class MissingLayerError(MmpError):
    """A grid lacks a layer that a model needs."""


class UnusableDemonstrationError(MmpError):
    """No part of a demonstration can be learned from."""
