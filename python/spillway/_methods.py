"""The functions and methods that come from the function table. The build writes this module's stubs."""

import functools
import sys

from . import _kinds, _node, _table


class ExprMethods(_node.Described):
    __slots__ = ()


class FrameMethods(_node.Described):
    __slots__ = ()


class GroupMethods(_node.Described):
    __slots__ = ()


def _wrap(kind: str, node: _node.Node) -> object:
    # These classes derive from the ones above, so they are looked up late.
    return getattr(sys.modules["spillway"], kind)(node)


FUNCTIONS = {}
for _name, _row in _table.TABLE.items():
    _function = _table.function_for(_name, functools.partial(_wrap, _kinds.result(_row)))
    for _owner in _kinds.owners(_row):
        if _owner:
            setattr(globals()[_owner], _name, _function)
        else:
            FUNCTIONS[_name] = _function
globals().update(FUNCTIONS)
__all__ = list(FUNCTIONS)
