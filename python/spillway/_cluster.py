"""Carries the engine's requests to Dask. runner/cluster/link.c is the other half, and describes the talk.

The program starts this module as a process, with the socket as standard input. In Python it is a thread.
"""

from __future__ import annotations

import asyncio
import os
import queue
import select
import socket
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from .errors import ArgumentError, SchemaError, SpillwayError, StorageError

CONNECT_SECONDS = 3
POLL_SECONDS = 0.05
PACKET_BYTES = 8192

_progress: dict[str, dict[int, list[int]]] = {}  # By run and part. A client has one handler for all its runs.


def _note_progress(event: tuple[float, list[Any]]) -> None:
    run_id, part, *counts = event[1]
    _progress.get(run_id, {})[part] = counts


async def _identity(address: str) -> Any:
    from distributed import Security
    from distributed.core import rpc

    options = Security().get_connection_args("client")
    async with rpc(address, timeout=CONNECT_SECONDS, connection_args=options) as peer:
        return await asyncio.wait_for(peer.identity(), CONNECT_SECONDS + 1)


@contextmanager
def _reaching(what: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        cause = str(error.__cause__ or error).rpartition(">: ")[2] or "it does not answer"
        raise StorageError(f"cannot reach {what}: {cause}") from None


class Link:
    """`target` is a Dask client or a scheduler's address. With `alone`, it is the address of one worker."""

    def __init__(self, target: Any, alone: bool = False) -> None:
        if not isinstance(target, str) and (alone or not hasattr(target, "subscribe_topic")):
            wanted = "`address` must be a str" if alone else "`workers` must be a Dask client or an address"
            raise ArgumentError(f"{wanted}, not {type(target).__name__}")
        self._target, self._alone = target, alone
        self._client: Any = None
        self._only: list[str] | None = None
        self._version = ""

    def serve(self, requests: socket.socket) -> None:
        """Until the engine closes its end."""
        with requests:
            while (received := socket.recv_fds(requests, PACKET_BYTES, 1, socket.MSG_CMSG_CLOEXEC))[1]:
                arguments = (os.fsdecode(received[0]), socket.socket(fileno=received[1][0]))
                threading.Thread(target=self._answer, args=arguments, daemon=True).start()
        if self._client is not None and self._client is not self._target:
            self._client.close()

    def _answer(self, request: str, engine: socket.socket) -> None:
        verb, _, rest = request.partition(" ")
        try:
            answer = "ok " + (self._survey(rest) if verb == "survey" else self._run(rest, engine))
        except SpillwayError as error:
            answer = f"failed {error.code} {error}"
        except ImportError as error:
            answer = f"failed {StorageError.code} a cluster needs the Python package distributed: {error}"
        except BaseException as error:
            answer = f"failed {StorageError.code} the cluster failed: {type(error).__name__}: {error}"
        with engine, suppress(OSError):
            engine.send(answer.encode(errors="replace")[:PACKET_BYTES], socket.MSG_NOSIGNAL)

    def _connect(self) -> Any:
        from distributed import Client

        address = self._target
        if not isinstance(address, str):
            return address
        if self._alone:
            with _reaching(f"the Dask worker at {address}"):
                identity = asyncio.run(_identity(address))
            self._only = [address] if identity["type"] == "Worker" else None
            address = identity["scheduler"] if self._only else address
        with _reaching(f"the Dask scheduler at {address}"):
            return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)

    def _survey(self, version: str) -> str:
        from . import _task

        self._version, self._client = version, self._connect()
        self._client.subscribe_topic(_task.TOPIC, _note_progress)
        deadline = time.monotonic() + CONNECT_SECONDS
        while not (workers := self._describe_workers()):
            if time.monotonic() > deadline:
                address = self._client.scheduler.address
                raise StorageError(f"the Dask scheduler at {address} has no workers; start `dask worker {address}`")
            time.sleep(POLL_SECONDS)
        for worker, facts in workers.items():
            if isinstance(facts, BaseException):
                raise SchemaError(f"worker {worker} cannot run Spillway {version}: {facts}; install it there")
            _task.check_version(worker, facts[0], version)
        slots = 0 if self._alone else sum(facts[1] for facts in workers.values())
        return f"{slots} {min(facts[2] for facts in workers.values())}"

    def _describe_workers(self) -> dict[str, Any]:
        from . import _task

        answers = self._client.run(_task.describe, workers=self._only, on_error="return")
        gone = {worker for worker, facts in answers.items() if isinstance(facts, OSError)}
        return {worker: facts for worker, facts in answers.items() if worker not in gone}

    def _run(self, request: str, engine: socket.socket) -> str:
        from . import _task

        parts, memory, threads, order = request.split(" ", 3)
        run_id = uuid.uuid4().hex
        task = {"run_id": run_id, "version": self._version, "order": order}
        task |= {"memory": int(memory), "threads": int(threads)}  # type: ignore[dict-item]
        keys = [f"spillway-{run_id}-{part}" for part in range(int(parts))]
        counts = _progress[run_id] = {}
        pending = set(self._client.map(_task.run, range(int(parts)), key=keys, workers=self._only, **task))
        try:
            _await(pending, counts, engine)
        finally:
            del _progress[run_id]
            if pending:
                self._client.cancel(list(pending))
        return ""


def _await(pending: set[Any], counts: dict[int, list[int]], engine: socket.socket) -> None:
    """Lets go of each task as it ends, or Dask would run it again if its worker died."""
    ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
    for future in pending:
        future.add_done_callback(ended.put)
    cancel = select.poll()
    cancel.register(engine, select.POLLIN)
    reported = 0.0
    while pending:
        if cancel.poll(0):
            raise StorageError("the run was cancelled")
        with suppress(queue.Empty):
            future = ended.get(timeout=POLL_SECONDS)
            if future.status in ("error", "cancelled"):
                future.result()
            pending.remove(future)
            future.release()
        if counts and (not pending or time.monotonic() - reported > POLL_SECONDS):
            reported = time.monotonic()
            sums = (str(sum(column)) for column in zip(*list(counts.values()), strict=True))
            engine.send(" ".join(["progress", *sums]).encode(), socket.MSG_NOSIGNAL)


@contextmanager
def serving(link: Link) -> Iterator[str]:
    """Gives the `scheduler` setting that leads the engine to the link."""
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    threading.Thread(target=link.serve, args=(ours,), name="spillway-cluster", daemon=True).start()
    with theirs:
        yield f"fd:{theirs.fileno()}"


if __name__ == "__main__":
    Link(sys.argv[1]).serve(socket.socket(fileno=0))
