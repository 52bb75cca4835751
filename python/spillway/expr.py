"""Expressions."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn

from ._methods import ExprMethods
from ._table import record
from .errors import ArgumentError

if TYPE_CHECKING:
    import polars


def _operator(name: str) -> Callable[[Expr, object], Expr]:
    return lambda self, other: Expr(record(name, self, other))


def _reflected(name: str) -> Callable[[Expr, object], Expr]:
    return lambda self, other: Expr(record(name, other, self))


class Expr(ExprMethods):
    """A value for each row, or an aggregate. Start one with `col` or `lit`."""

    __slots__ = ()
    __array_ufunc__ = None  # A NumPy number on the left leaves the operator to this class.

    __add__, __radd__ = _operator("add"), _reflected("add")
    __sub__, __rsub__ = _operator("sub"), _reflected("sub")
    __mul__, __rmul__ = _operator("mul"), _reflected("mul")
    __truediv__, __rtruediv__ = _operator("div"), _reflected("div")
    __floordiv__, __rfloordiv__ = _operator("floordiv"), _reflected("floordiv")
    __mod__, __rmod__ = _operator("mod"), _reflected("mod")
    __pow__, __rpow__ = _operator("pow"), _reflected("pow")
    __and__, __rand__ = _operator("and_"), _reflected("and_")
    __or__, __ror__ = _operator("or_"), _reflected("or_")
    __lt__, __le__ = _operator("lt"), _operator("le")
    __gt__, __ge__ = _operator("gt"), _operator("ge")
    __eq__, __ne__ = _operator("eq"), _operator("ne")  # type: ignore[assignment]

    def __neg__(self) -> Expr:
        return self.neg()

    def __invert__(self) -> Expr:
        return self.not_()

    def __abs__(self) -> Expr:
        return self.abs()

    def __bool__(self) -> NoReturn:
        raise ArgumentError("an expression is neither true nor false; join conditions as (a) & (b), (a) | (b) or ~(a)")

    def __repr__(self) -> str:
        return repr(self._node)

    def to_polars(self) -> polars.Expr:
        """The Polars expression that gives the same values. What Polars lacks is a ValueError that names it."""
        from ._to_polars import to_polars

        return to_polars(self._node)
