"""Runs one query of the C API.

The engine works on a thread of its own. The caller's thread waits for it, and so stays open to Ctrl-C. It also
runs every callback, since users' objects, such as database cursors, may be tied to their thread.
"""

from __future__ import annotations

import ctypes
import logging
import os
import queue
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, Protocol, TypeVar

from ._native import Note, QueryState, lib
from ._node import DICT, LIST, TUPLE, Node, Term
from .errors import ArgumentError, CancelledError, error_for

T = TypeVar("T")
TICK_SECONDS = 0.1

_COMPOUNDS = {LIST: lib.sw_list, TUPLE: lib.sw_tuple, DICT: lib.sw_dict}
_log_note = Note(lambda _, text: logging.getLogger("spillway").warning("%s", text.decode(errors="replace")))


class Progress(NamedTuple):
    """Pipelines started and expected, bytes of input read and expected, and rows of the result."""

    stage: int = 0
    stages: int = 0
    done: int = 0
    total: int = 0
    rows: int = 0


class Running(Protocol):
    def cancel(self) -> None: ...
    def state(self) -> QueryState: ...


class QueryCtx:
    """Follows or cancels a query, from any thread. Once cancelled, it stops every query that it is given to."""

    def __init__(self) -> None:
        self._cancelled = False
        self._running: list[Running] = []
        self._latest: Running | None = None
        self._on_tick: Callable[[], None] | None = None  # Called at 10 Hz by the thread that waits.

    def cancel(self) -> None:
        self._cancelled = True
        for running in list(self._running):
            running.cancel()

    def is_cancelled(self) -> bool:
        return self._cancelled

    def progress(self) -> Progress:
        """Of the query that started last."""
        state = self._state()
        return Progress(state.stage, state.stages, state.done, state.total, state.rows)

    def _state(self) -> QueryState:
        return self._latest.state() if self._latest else QueryState()

    @contextmanager
    def _following(self, running: Running) -> Iterator[None]:
        self._latest = running
        self._running.append(running)
        try:
            if self._cancelled:
                running.cancel()
            yield
        finally:
            self._running.remove(running)


def c_text(value: str | os.PathLike[str], where: str) -> bytes:
    if not isinstance(value, str | os.PathLike):
        raise ArgumentError(f"{where} must be a str or a path, not {type(value).__name__}")
    text = os.fsencode(value)
    if b"\0" in text:
        raise ArgumentError(f"{where} holds a NUL character")
    return text


def _setting_text(value: object, name: str) -> bytes:
    if isinstance(value, list | tuple):
        return b",".join(_setting_text(item, name) for item in value)
    if hasattr(value, "isoformat"):
        return c_text(value.isoformat(), name)
    return c_text(str(value) if isinstance(value, int | float) else value, f"`{name}`")  # type: ignore[arg-type]


class Query:
    """`settings` are flags of `spillway run`, with `params` for its -p and `config` for a job file."""

    def __init__(self, ctx: QueryCtx | None = None, settings: Mapping[str, Any] | None = None) -> None:
        if not isinstance(ctx, QueryCtx | None):
            raise ArgumentError(f"`ctx` must be a QueryCtx, not {type(ctx).__name__}")
        self.handle: int | None = None
        self.kept: list[object] = []  # What the engine points to.
        self._ctx = ctx or QueryCtx()
        self._settings = {name: value for name, value in (settings or {}).items() if value is not None}
        self._lock = threading.RLock()  # For the handle.
        self._state = QueryState()
        self._cancelled = False
        self._failure: BaseException | None = None
        # To the waiting thread: a function to call, a tuple of one item to yield, or None at the end.
        self._requests: queue.SimpleQueue[Callable[[], Any] | tuple[Any] | None] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[tuple[Any] | None] = queue.SimpleQueue()

    def cancel(self) -> None:
        with self._lock:
            self._cancelled = True
            lib.sw_query_cancel(self.handle)

    def state(self) -> QueryState:
        with self._lock:
            lib.sw_query_progress(self.handle, self._state)
            return QueryState.from_buffer_copy(self._state)

    def run(self, work: Callable[[], T]) -> T:
        """Does work with `handle` on the engine's thread, and raises its error or the engine's."""
        results: list[T] = []
        for _ in self.stream(lambda: results.append(work())):
            pass
        return results[0]

    def stream(self, work: Callable[[], object]) -> Generator[Any, None, None]:
        """The same, and yields what the work gives to `emit`."""
        thread = threading.Thread(target=self._work, args=(work,), name="spillway", daemon=True)
        with self._ctx._following(self):
            try:
                thread.start()
                yield from self._serve()
            finally:
                self.cancel()
                self._replies.put(None)
                # At exit, daemon threads no longer run.
                if thread.is_alive() and not sys.is_finalizing():
                    thread.join()
        self._raise_failure()

    def run_here(self, work: Callable[[], object]) -> None:
        """As `run`, but on this thread: for brief work without callbacks, which a thread's start would double."""
        self._work(work)
        self._raise_failure()

    def _raise_failure(self) -> None:
        failure, self._failure = self._failure, None
        if failure:
            raise failure

    def _serve(self) -> Generator[Any, None, None]:
        while True:
            try:
                request = self._requests.get(timeout=TICK_SECONDS)
            except queue.Empty:
                request = ()  # type: ignore[assignment]
            if request is None:
                return
            if self._ctx._on_tick:
                self._ctx._on_tick()
            if callable(request):
                self._replies.put((request(),))
            elif request:
                yield request[0]
                self._replies.put(request)

    # The rest runs on the engine's threads.

    def ask(self, request: Callable[[], T]) -> T:
        """Has the waiting thread make a call. If that raises, the query ends with that exception."""
        answer: T = self._exchange(request)
        return answer

    def emit(self, item: object) -> None:
        self._exchange((item,))

    def _exchange(self, request: Callable[[], Any] | tuple[Any]) -> Any:
        self._requests.put(request)
        reply = self._replies.get()
        if reply is None:
            self._replies.put(None)
            raise CancelledError("the query was cancelled")
        return reply[0]

    def callback(self, prototype: Any, function: Callable[..., object], on_failure: object) -> Any:
        """A C function that lives as long as the query, and lets no exception into the engine."""

        def guarded(*args: object) -> object:
            try:
                return function(*args)
            except BaseException as error:
                self._failure = self._failure or error
                return on_failure

        self.kept.append(prototype(guarded))
        return self.kept[-1]

    def _work(self, work: Callable[[], object]) -> None:
        try:
            with self._lock:
                self.handle = lib.sw_query_new()
                if self._cancelled:
                    self.cancel()
            with self._linked():
                self._configure()
                work()
            if code := lib.sw_query_code(self.handle):
                raise error_for(code, lib.sw_query_message(self.handle).decode(errors="replace"))
        except BaseException as error:
            self._failure = self._failure or error
        finally:
            with self._lock:
                self.state()
                handle, self.handle = self.handle, None
            lib.sw_query_free(handle)
            self.kept.clear()
            self._requests.put(None)

    @contextmanager
    def _linked(self) -> Iterator[None]:
        """Turns `workers` into the engine's `scheduler`."""
        workers = self._settings.pop("workers", self._settings.get("scheduler"))
        if workers is None:
            yield
            return
        from ._cluster import Link, serving

        with serving(workers if isinstance(workers, Link) else Link(workers)) as self._settings["scheduler"]:
            yield

    def _configure(self) -> None:
        lib.sw_query_on_note(self.handle, _log_note, None)
        for name, value in self._settings.items():
            if name == "config":
                lib.sw_query_read_job(self.handle, c_text(value, "`config`"))
            elif name != "params":
                lib.sw_query_set(self.handle, c_text(name.replace("_", "-"), name), _setting_text(value, name))
            elif not isinstance(value, Mapping):
                raise ArgumentError(f"`params` must be a dict, not {type(value).__name__}")
            else:
                for key, each in value.items():
                    lib.sw_query_set_param(self.handle, c_text(key, "a parameter's name"), _setting_text(each, key))

    def build(self, root: Node) -> int:
        """The plan as an sw_part. It does not recurse, since plans may be deeper than Python's stack."""
        parts: dict[int, int] = {}
        pending = [root]
        while pending:
            node = pending[-1]
            missing = [item for item in node.items() if isinstance(item, Node) and id(item) not in parts]
            if missing:
                pending.extend(reversed(missing))
            elif id(pending.pop()) not in parts:
                items = [parts[id(item)] if isinstance(item, Node) else self._literal(item) for item in node.items()]
                parts[id(node)] = self._compound(node, items)
        return parts[id(root)]

    def _literal(self, value: Term) -> Any:
        if isinstance(value, str):
            text = value.encode(errors="surrogatepass")
            with suppress(UnicodeError):
                text = value.encode(errors="surrogateescape")  # A file's name that is not UTF-8.
            return lib.sw_text_sized(self.handle, text, len(text))
        if isinstance(value, bool):
            return lib.sw_bool(self.handle, value)
        if isinstance(value, int):
            return lib.sw_int128(self.handle, *divmod(value, 1 << 64))
        return lib.sw_none(self.handle) if value is None else lib.sw_float(self.handle, value)

    def _compound(self, node: Node, items: list[int]) -> Any:
        if node.make:
            return node.make(self, items)
        for at, keyword in enumerate(node.keywords, len(node.args)):
            items[at] = lib.sw_named(self.handle, c_text(keyword, "a keyword"), items[at])
        array = (ctypes.c_void_p * len(items))(*items)
        if node.name in _COMPOUNDS:
            return _COMPOUNDS[node.name](self.handle, array, len(items))
        return lib.sw_invoke(self.handle, node.name.encode(), array, len(items))
