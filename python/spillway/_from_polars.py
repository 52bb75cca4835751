"""Translates a Polars expression from its JSON form.

Where Polars gives another value than our function of that name, the translation makes up for it. Options are
matched in full, so one that we do not know is refused and never ignored.
"""

from __future__ import annotations

import io
import json
import math
import re
from collections.abc import Iterator
from functools import reduce
from typing import Any

import polars as pl

from ._node import LIST, Node, Term, plain, term_of
from ._polars_types import type_from_polars
from .errors import ArgumentError

_OPERATORS = {
    **{"Plus": "add", "Minus": "sub", "Multiply": "mul", "TrueDivide": "div", "FloorDivide": "floordiv"},
    **{"Modulus": "mod", "Eq": "eq", "NotEq": "ne", "Lt": "lt", "LtEq": "le", "Gt": "gt", "GtEq": "ge"},
    **{"And": "and_", "LogicalAnd": "and_", "Or": "or_", "LogicalOr": "or_", "EqValidity": "eq_missing"},
}

# Functions that take the same inputs here, by their JSON without the punctuation.
_SAME = {
    "Negate": "neg",
    "Abs": "abs",
    "Floor": "floor",
    "Ceil": "ceil",
    "Exp": "exp",
    "Pow Sqrt": "sqrt",
    "Pow Generic": "pow",
    "FillNull": "fill_null",
    "Coalesce": "coalesce",
    "MinHorizontal": "min_horizontal",
    "MaxHorizontal": "max_horizontal",
    "Boolean Not": "not_",
    "Boolean IsNull": "is_null",
    "Boolean IsNotNull": "is_not_null",
    "Boolean IsNan": "is_nan",
    "Boolean IsIn nulls_equal false": "is_in",
    "Boolean Any ignore_nulls true": "any",
    "Boolean All ignore_nulls true": "all",
    "Quantile method Linear": "quantile",
    "Correlation method Pearson": "corr",
    "CumSum reverse false": "cum_sum",
    "Shift": "shift",
    "Diff Ignore": "diff",
    "FillNullWithStrategy Forward null": "forward_fill",
    "StringExpr LenChars": "str_len",
    "StringExpr Slice": "str_slice",
    "StringExpr StripChars": "str_strip",
    "StringExpr Lowercase": "str_lower",
    "StringExpr Uppercase": "str_upper",
    "StringExpr StartsWith": "str_starts_with",
    "StringExpr EndsWith": "str_ends_with",
    "StringExpr Split false": "str_split",
    "ListExpr Length": "list_len",
    "ListExpr Get true": "list_get",
    "TemporalExpr Truncate": "truncate",
    "TemporalExpr OffsetBy": "offset_by",
    **{f"TemporalExpr {part}": part.lower() for part in "Year Month Day WeekDay Hour Minute Second".split()},
}


def _words(form: Any) -> str:
    return " ".join(re.findall(r"[\w.]+", json.dumps(form)))


def _lacking(form: Any) -> ArgumentError:
    return ArgumentError(f"Spillway lacks this part of a Polars expression: {_words(form):.120}")


def _round_to_even(x: Term, decimals: int) -> Node:
    """A half that would go to an odd digit is mirrored to the even one."""
    away = Node("round", x, decimals)
    goes_odd = Node("eq", Node("mod", Node("abs", Node("mul", x, float(10**decimals))), 2), 0.5)
    return Node("if_else", goes_odd, Node("round", Node("sub", x, Node("sub", away, x)), decimals), away)


def _function(form: Any, args: list[Term]) -> Term:
    if _words(form) in _SAME:
        return Node(_SAME[_words(form)], *args)
    x = args[0] if args else None
    match form:
        case "Log":
            return Node("log", x, None if args[1] == math.e else args[1])
        case {"Round": {"decimals": decimals, "mode": "HalfAwayFromZero"}}:
            return Node("round", x, decimals)
        case {"Round": {"decimals": decimals, "mode": "HalfToEven"}}:
            return _round_to_even(x, decimals)
        case {"Boolean": "IsNotNan"}:
            return Node("not_", Node("is_nan", x))
        case {"Boolean": "AllHorizontal" | "AnyHorizontal" as kind}:
            return reduce(lambda a, b: Node("and_" if kind == "AllHorizontal" else "or_", a, b), args)
        case {"Boolean": {"IsBetween": {"closed": closed}}}:
            return Node("is_between", *args, closed.lower())
        case {"Rank": {"options": {"method": "Min", "descending": descending}}}:
            return Node("rank", x, descending)
        case {"RollingExpr": {"function": "Sum" | "Mean" | "Std" as kind, "options": options}} if (
            not options["weights"] and not options["center"] and options["fn_params"] in (None, {"Var": {"ddof": 1}})
        ):
            return Node(f"rolling_{kind.lower()}", x, options["window_size"], None, options["min_periods"])
        case {"StringExpr": {"Contains": {"literal": literal}}}:
            return Node("str_contains", *args, not literal)
        case {"StringExpr": {"Extract": group}}:
            return Node("str_extract", *args, group)
        case {"StringExpr": {"Replace": {"n": 1 | -1 as count, "literal": literal}}}:
            return Node("str_replace", *args, not literal, count < 0)
        case {"StringExpr": {"ConcatHorizontal": {"delimiter": separator, "ignore_nulls": False}}}:
            return Node("concat_str", Node(LIST, *args), plain(separator))
        case {"StringExpr": {"Strptime": [kind, {"format": str(spelling), "strict": strict, "exact": True}]}}:
            return Node("strptime", x, plain(spelling), type_from_polars(kind), strict)
        case {"TemporalExpr": {"ToString": spelling}} if "%" in spelling:
            return Node("strftime", x, plain(spelling))
        case {"TemporalExpr": {"ConvertTimeZone": {"inner": zone}}}:
            return Node("convert_time_zone", x, zone)
        case {"TemporalExpr": "Date"}:
            return Node("cast", x, "date")
    raise _lacking(form)


def _leaves(expr: Any) -> Iterator[Any]:
    inputs = expr.meta.pop()
    if not inputs:
        yield expr
    for each in inputs:
        yield from _leaves(each)


def _unspellable_float(whole: Any) -> float:
    """JSON has null for NaN and both infinities, so the expression itself must tell which it is."""
    values = [pl.select(leaf).item() for leaf in _leaves(whole) if leaf.meta.is_literal()]
    found = {repr(value) for value in values if isinstance(value, float) and not math.isfinite(value)}
    if len(found) != 1:
        raise ArgumentError("Polars' JSON form cannot tell NaN, inf and -inf apart; use one of them in an expression")
    return float(found.pop())


def _escaped(value: Any) -> Any:
    if isinstance(value, list):
        return [_escaped(item) for item in value]
    return plain(value) if isinstance(value, str) else value


class _Translator:
    def __init__(self, whole: Any) -> None:
        self._whole = whole

    def _literal(self, form: Any) -> Term:
        match form:
            case {"Dyn": {"Float": None}} | {"Scalar": {"Float64": None}}:
                return _unspellable_float(self._whole)
            case {"Scalar": {"Datetime": [count, unit, zone]}}:
                return Node("cast", count, type_from_polars({"Datetime": [unit, zone]}))
            case {"Scalar": {"Duration": [count, unit]}}:
                return Node("cast", count, type_from_polars({"Duration": unit}))
            case {"Scalar": {"Time": count}}:
                return Node("cast", count, "time(ns)")
            case {"Scalar": {"Null": kind}} if kind != "Null":
                return Node("lit", None, type_from_polars(kind))
        values = pl.select(pl.Expr.deserialize(io.StringIO(json.dumps({"Literal": form})), format="json")).to_series()
        value = values.to_list() if "Series" in form else values.to_list()[0]
        return term_of(_escaped(value), "a literal of Polars")

    def _aggregate(self, form: Any) -> Term:
        match form:
            case {"Sum": x}:
                return Node("fill_null", Node("sum", self.term(x)), 0)
            case {"NUnique": x}:
                has_null = Node("lt", Node("count", self.term(x)), Node("len"))
                return Node("add", Node("n_unique", self.term(x)), Node("cast", has_null, "int"))
            case {"Count": {"input": x, "include_nulls": with_nulls}}:
                return Node("len" if with_nulls else "count", self.term(x))
            case (
                {"Min": {"input": x, "propagate_nans": False}}
                | {"Max": {"input": x, "propagate_nans": False}}
                | {"Mean": x}
                | {"Median": x}
                | {"First": x}
                | {"Last": x}
                | {"Std": [x, 1]}
                | {"Var": [x, 1]}
                | {"Implode": {"input": x}}
            ):
                return Node(next(iter(form)).lower(), self.term(x))
        raise _lacking(form)

    def _window(self, function: Any, keys: list[Any], order: Any) -> Term:
        over = [self.term(function), Node(LIST, *(self.term(key) for key in keys if "Literal" not in key))]
        match order:
            case None:
                return Node("over", *over)
            case [by, {"descending": descending, "nulls_last": nulls_last}] if descending == nulls_last:
                several = by.get("Function", {}).get("function") == "AsStruct"
                columns = by["Function"]["input"] if several else [by]
                return Node("over", *over, Node(LIST, *map(self.term, columns)), descending)
        raise ArgumentError("Spillway sorts nulls as the smallest; give Polars' over() nulls_last=descending")

    def term(self, form: Any) -> Term:
        match form:
            case {"AnonymousFunction": _}:
                raise ArgumentError("a Python function cannot stand in an expression; use map_batches on the frame")
            case "Len":
                return Node("len")
            case {"Column": name}:
                return Node("col", plain(name))
            case {"Literal": literal}:
                return self._literal(literal)
            case {"Alias": [inner, _]} | {"KeepName": inner} | {"RenameAlias": {"expr": inner}}:
                return self.term(inner)
            case {"BinaryExpr": {"left": left, "op": "NotEqValidity", "right": right}}:
                return Node("not_", Node("eq_missing", self.term(left), self.term(right)))
            case {"BinaryExpr": {"left": left, "op": operator, "right": right}}:
                if operator not in _OPERATORS:
                    raise _lacking(operator)
                return Node(_OPERATORS[operator], self.term(left), self.term(right))
            case {"Cast": {"expr": x, "dtype": kind, "options": "Strict" | "NonStrict" as mode}}:
                return Node("cast", self.term(x), type_from_polars(kind), mode == "Strict")
            case {"Ternary": {"predicate": condition, "truthy": then, "falsy": otherwise}}:
                return Node("if_else", self.term(condition), self.term(then), self.term(otherwise))
            case {"Agg": aggregate}:
                return self._aggregate(aggregate)
            case {"Over": {"function": function, "partition_by": keys, "order_by": order, "mapping": "GroupsToRows"}}:
                return self._window(function, keys, order)
            case {"Function": {"input": inputs, "function": function}}:
                return _function(function, [self.term(each) for each in inputs])
        raise _lacking(form)


def from_polars(expr: Any) -> Term:
    try:
        form = json.loads(expr.meta.serialize(format="json"))
    except (pl.exceptions.PolarsError, ImportError) as error:
        raise ArgumentError(f"the Polars expression {expr} has no JSON form: {error}") from None
    term = _Translator(expr).term(form)
    if "Column" in form or "Literal" in form:
        return Node("lit", term) if isinstance(term, str) else term
    return Node("alias", Node("lit", term) if isinstance(term, str) else term, plain(expr.meta.output_name()))
