"""The engine's function table, as Python functions. Each only records its call."""

import ast
import functools
import inspect
import json
from collections.abc import Callable
from inspect import Parameter
from typing import Any

from ._native import lib
from ._node import Node, term_of
from .errors import ArgumentError


def _read_table() -> dict[str, dict[str, Any]]:
    query = lib.sw_query_new()
    try:
        return {row["name"]: row for row in json.loads(lib.sw_query_functions(query))}
    finally:
        lib.sw_query_free(query)


TABLE = _read_table()


@functools.cache
def signature_of(name: str) -> inspect.Signature:
    parameters = []
    for text in TABLE[name]["signature"].split(", "):
        word, _, default = text.partition("=")
        kind = Parameter.VAR_POSITIONAL if word[0] == "*" else Parameter.POSITIONAL_OR_KEYWORD
        parameters.append(
            Parameter(word.lstrip("*"), kind, default=ast.literal_eval(default) if default else Parameter.empty)
        )
    if TABLE[name]["section"] == "Frame methods" and parameters[-1].kind == Parameter.VAR_POSITIONAL:
        parameters[0] = parameters[0].replace(kind=Parameter.POSITIONAL_ONLY)
        parameters.append(Parameter("named", Parameter.VAR_KEYWORD))
    return inspect.Signature(parameters)


def record(name: str, *args: object, **keywords: object) -> Node:
    signature = signature_of(name)
    try:
        signature.bind(*args, **keywords)
    except TypeError as error:
        raise ArgumentError(f"{name}({TABLE[name]['signature']}): {error}") from None
    names = [each.name for each in signature.parameters.values() if each.kind != Parameter.VAR_KEYWORD]
    terms = [term_of(value, f"`{names[min(at, len(names) - 1)]}` of {name}") for at, value in enumerate(args)]
    return Node(name, *terms, keywords={key: term_of(value, f"`{key}` of {name}") for key, value in keywords.items()})


def function_for(name: str, result: Callable[[Node], object]) -> Callable[..., Any]:
    def function(*args: object, **keywords: object) -> object:
        return result(record(name, *args, **keywords))

    row = TABLE[name]
    shown = "".join(f"\n    # {line}" for line in row["result"].splitlines())
    function.__name__ = function.__qualname__ = name
    function.__module__ = "spillway"
    function.__doc__ = f"{row['help']}\n\n    {row['example']}{shown}"
    function.__signature__ = signature_of(name)  # type: ignore[attr-defined]
    return function
