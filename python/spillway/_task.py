"""What runs on a Dask worker. Rows stay in the engine and in files; only names and counts pass through here."""

from __future__ import annotations

from typing import Any

from distributed import get_worker
from distributed.system import MEMORY_LIMIT

import spillway

from ._native import lib
from ._query import Query, QueryCtx, c_text
from .errors import SchemaError, SpillwayError, error_for

TOPIC = "spillway-progress"
MEMORY_SHARE = 0.5  # Dask pauses a worker at 80% of its limit.


def describe(dask_worker: Any) -> tuple[str, int, int]:
    """The engine's version, the tasks that run at once, and the memory for each."""
    slots = dask_worker.state.nthreads
    limit = dask_worker.memory_manager.memory_limit or MEMORY_LIMIT
    return spillway.__version__, slots, int(limit * MEMORY_SHARE / slots)


def check_version(worker: str, found: str, wanted: str) -> None:
    if found != wanted:
        raise SchemaError(f"worker {worker} has Spillway {found}, and the caller has {wanted}; install one version")


def run(part: int, *, run_id: str, version: str, order: str, memory: int, threads: int) -> None:
    worker = get_worker()
    check_version(worker.address, spillway.__version__, version)
    key = worker.get_current_task()
    ctx = QueryCtx()

    def report() -> None:
        state = ctx._state()
        worker.log_event(TOPIC, [run_id, part, state.done, state.total, state.rows_read, state.spilled_bytes])

    def tick() -> None:
        # Dask cannot stop a thread. It only marks a task that nobody wants, also after its client has died.
        task = worker.state.tasks.get(key)
        if task is None or task.state == "cancelled" or worker.status.name in ("closing", "closed"):
            ctx.cancel()
        report()

    ctx._on_tick = tick
    query = Query(ctx, {"memory": memory, "threads": threads})
    try:
        query.run(lambda: lib.sw_query_task(query.handle, c_text(order, "the order"), part))
    except SpillwayError as error:
        raise error_for(error.code, f"worker {worker.address}: {error}") from None
    report()
