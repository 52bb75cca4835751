"""Spillway runs plans on data larger than memory, under a hard memory limit.

Start with `scan`, and end with `collect` or `write`. The names are those of plan text.
"""

import builtins as _builtins
from typing import TYPE_CHECKING as _TYPE_CHECKING

from . import _methods, _native, jupyter
from ._methods import *  # noqa: F403
from ._query import Progress, QueryCtx
from .dataframe import DataFrame, Series, dumps, loads
from .errors import (
    ArgumentError,
    BusyError,
    CancelledError,
    DataError,
    MissingInputError,
    SchemaError,
    SpillwayError,
    StorageError,
)
from .expr import Expr
from .lazy import GroupBy, LazyFrame, from_arrow, from_rows, read_plan, run_job

__version__: str = _native.lib.sw_version().decode()

if not _TYPE_CHECKING:
    # `import *` leaves sum, len and the like alone.
    __all__ = [name for name in dir() if name[0] != "_" and not hasattr(_builtins, name)]
