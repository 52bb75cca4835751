"""The exceptions. A missing input is a FileNotFoundError, and any other failure of a file an OSError."""


class SpillwayError(Exception):
    """The base of Spillway's exceptions."""

    code = 70  # What the program would exit with.


class ArgumentError(SpillwayError, ValueError, TypeError):
    """A wrong argument or setting."""

    code = 64


class DataError(SpillwayError):
    """Bad data, a row too large for the memory, or a failed check."""

    code = 65


class MissingInputError(SpillwayError, FileNotFoundError):
    """An input is missing, or a glob matches nothing."""

    code = 66


class StorageError(SpillwayError, OSError):
    """A read or a write failed, or the disk or the spill quota is full."""

    code = 74


class BusyError(SpillwayError, TimeoutError):
    """The output is locked, or time ran out."""

    code = 75


class SchemaError(SpillwayError, ValueError):
    """A mistake in a plan. It is raised when the plan runs or is explained."""

    code = 78


class CancelledError(SpillwayError):
    """The query was cancelled."""

    code = 128


def error_for(code: int, message: str) -> SpillwayError:
    return next((kind for kind in SpillwayError.__subclasses__() if kind.code == code), SpillwayError)(message)
