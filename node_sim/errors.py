"""The expected errors. Each message gives the cause and the remedy."""


class NodeSimError(Exception):
    """The job could not be done: a mismatch, a dead link, a tolerance out of reach."""


class InputError(NodeSimError, ValueError):
    """A scenario, file or option that the user must correct."""
