"""Declares include/spillway.h to ctypes. Every call into the library releases the GIL."""

import ctypes
import os
from ctypes import CFUNCTYPE, POINTER, Structure, c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint64
from ctypes import c_void_p as pointer
from typing import Any

FOLDER = os.path.dirname(os.path.abspath(__file__))
_LIBRARY = "libspillway.so.0"

Release = CFUNCTYPE(None, pointer)
Getter = CFUNCTYPE(c_int, pointer, pointer)
LastError = CFUNCTYPE(pointer, pointer)
Note = CFUNCTYPE(None, pointer, c_char_p)
Mapper = CFUNCTYPE(pointer, pointer, pointer)
Visitor = CFUNCTYPE(c_bool, pointer, pointer)


class ArrowSchema(Structure):
    pass


class ArrowArray(Structure):
    pass


ArrowSchema._fields_ = [
    *((name, c_char_p) for name in ("format", "name", "metadata")),
    *((name, c_int64) for name in ("flags", "n_children")),
    ("children", POINTER(POINTER(ArrowSchema))),
    ("dictionary", pointer),
    ("release", Release),
    ("private_data", pointer),
]
ArrowArray._fields_ = [
    *((name, c_int64) for name in ("length", "null_count", "offset", "n_buffers", "n_children")),
    ("buffers", POINTER(pointer)),
    ("children", POINTER(POINTER(ArrowArray))),
    ("dictionary", pointer),
    ("release", Release),
    ("private_data", pointer),
]


class ArrowArrayStream(Structure):
    _fields_ = [
        ("get_schema", Getter),
        ("get_next", Getter),
        ("get_last_error", LastError),
        ("release", Release),
        ("private_data", pointer),
    ]


class QueryState(Structure):
    _fields_ = [
        *((name, c_int64) for name in ("stage", "stages")),
        *((name, c_uint64) for name in ("done", "total", "rows", "rows_read", "spilled_bytes")),
    ]


# The result, and then the arguments.
_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "sw_version": (c_char_p,),
    "sw_query_new": (pointer,),
    "sw_query_free": (None, pointer),
    "sw_query_code": (c_int, pointer),
    "sw_query_message": (c_char_p, pointer),
    "sw_query_set": (c_int, pointer, c_char_p, c_char_p),
    "sw_query_set_param": (c_int, pointer, c_char_p, c_char_p),
    "sw_query_read_job": (c_int, pointer, c_char_p),
    "sw_query_on_note": (None, pointer, Note, pointer),
    "sw_query_progress": (None, pointer, POINTER(QueryState)),
    "sw_query_cancel": (None, pointer),
    "sw_none": (pointer, pointer),
    "sw_bool": (pointer, pointer, c_bool),
    "sw_int128": (pointer, pointer, c_int64, c_uint64),
    "sw_float": (pointer, pointer, c_double),
    "sw_text_sized": (pointer, pointer, c_char_p, c_size_t),
    "sw_list": (pointer, pointer, pointer, c_size_t),
    "sw_tuple": (pointer, pointer, pointer, c_size_t),
    "sw_dict": (pointer, pointer, pointer, c_size_t),
    "sw_invoke": (pointer, pointer, c_char_p, pointer, c_size_t),
    "sw_named": (pointer, pointer, c_char_p, pointer),
    "sw_parse": (pointer, pointer, c_char_p, c_size_t, c_char_p),
    "sw_parse_file": (pointer, pointer, c_char_p),
    "sw_from_data": (pointer, pointer, pointer),
    "sw_from_stream": (pointer, pointer, pointer),
    "sw_map_batches": (pointer, pointer, pointer, pointer, Mapper, pointer),
    "sw_query_write": (c_int, pointer, pointer, c_char_p),
    "sw_query_task": (c_int, pointer, c_char_p, c_int),
    "sw_query_collect": (pointer, pointer, pointer),
    "sw_query_visit": (c_int, pointer, pointer, Visitor, pointer),
    "sw_query_explain": (c_char_p, pointer, pointer, c_bool),
    "sw_query_serialize": (c_char_p, pointer, pointer, c_char_p),
    "sw_query_functions": (c_char_p, pointer),
    "sw_data_import": (pointer, pointer, pointer),
    "sw_data_export": (c_bool, pointer, pointer),
    "sw_data_retain": (pointer, pointer),
    "sw_data_release": (None, pointer),
    "sw_data_rows": (c_int64, pointer),
    "sw_data_columns": (c_int, pointer),
    "sw_data_name": (c_char_p, pointer, c_int),
    "sw_data_type": (c_char_p, pointer, c_int),
}

# A wheel brings its own library. A system package uses the system's.
_own = os.path.join(FOLDER, _LIBRARY)
lib = ctypes.CDLL(_own if os.path.exists(_own) else _LIBRARY)
for _name, (_result, *_arguments) in _PROTOTYPES.items():
    getattr(lib, _name).restype = _result
    getattr(lib, _name).argtypes = _arguments

new_stream_capsule = ctypes.PYFUNCTYPE(ctypes.py_object)(
    ("new_stream_capsule", ctypes.PyDLL(os.path.join(FOLDER, "libcapsule.so")))
)
_capsule_pointer = ctypes.PYFUNCTYPE(pointer, ctypes.py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))


def stream_in(capsule: object) -> int:
    """The address of the stream, valid while the capsule lives."""
    address: int = _capsule_pointer(capsule, b"arrow_array_stream")
    return address


class Data:
    """Owns one reference to an sw_data. It can stand as an argument of a call."""

    def __init__(self, address: int) -> None:
        self._as_parameter_ = pointer(address)
        self._release = lib.sw_data_release

    def __del__(self) -> None:
        self._release(self._as_parameter_)

    def capsule(self) -> object:
        capsule = new_stream_capsule()
        if not lib.sw_data_export(self, stream_in(capsule)):
            raise MemoryError
        return capsule
