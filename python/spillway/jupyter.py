"""Shows a running query in a notebook. It needs ipywidgets."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from ._display import escape, printable
from ._query import TICK_SECONDS, QueryCtx
from .dataframe import DataFrame
from .errors import ArgumentError, CancelledError
from .lazy import LazyFrame


def _preformatted(text: str) -> str:
    lines = "\n".join(map(printable, text.splitlines()))
    return f'<pre style="line-height: 1.4; margin: 0; white-space: pre-wrap">{escape(lines)}</pre>'


class _Panel:
    def __init__(self, plan: str, ctx: QueryCtx) -> None:
        import ipywidgets
        from IPython.display import display

        self._ctx = ctx
        self._started = self._drawn = time.monotonic()
        self._bar = ipywidgets.FloatProgress(min=0, max=1, layout={"width": "99%"})
        self._status = ipywidgets.HTML()
        self._draw("starting")
        display(ipywidgets.VBox([ipywidgets.HTML(_preformatted(plan)), self._bar, self._status]))

    def tick(self) -> None:
        if time.monotonic() - self._drawn < TICK_SECONDS * 0.9:
            return
        stage, stages, done, total, _ = self._ctx.progress()
        # Input tells how far a run is only while it is read, so it counts as much as the stages do.
        share = (done / max(total, 1) + max(stage - 1, 0)) / (max(stages, 1) + (stages > 1))
        self._bar.value = max(self._bar.value, share)
        self._draw(f"stage {stage} of {stages}" if stage else "starting")

    def end(self, word: str, style: str) -> None:
        self._bar.bar_style = style
        if style == "success":
            self._bar.value = 1
        self._draw(word)

    def _draw(self, word: str) -> None:
        self._drawn, state = time.monotonic(), self._ctx._state()
        spilled = f", {state.spilled_bytes / 2**20:,.0f} MiB spilled" if state.spilled_bytes else ""
        counts = f"{state.rows_read:,} rows read, {state.rows:,} rows out{spilled}"
        self._status.value = _preformatted(f"{word}: {counts}, {self._drawn - self._started:.1f} s")


def _follow(plan: str, run: Callable[[QueryCtx], DataFrame]) -> DataFrame:
    ctx = QueryCtx()
    panel = _Panel(plan, ctx)
    ctx._on_tick = panel.tick
    try:
        result = run(ctx)
    except (KeyboardInterrupt, CancelledError):
        panel.end("cancelled", "warning")
        raise CancelledError("the query was cancelled") from None
    except BaseException:
        panel.end("failed", "danger")
        raise
    panel.end("done", "success")
    return result


def watch(lf: LazyFrame, workers: Any = None, **settings: Any) -> DataFrame:
    """Collects a frame, and shows its plan, progress and row counts. The notebook's interrupt cancels it.

    With `workers`, it runs as `collect_distributed` does.
    """
    if not isinstance(lf, LazyFrame):
        raise ArgumentError(f"`lf` of watch must be a LazyFrame, not {type(lf).__name__}")
    settings["workers"] = workers
    return _follow(lf.explain(**settings), lambda ctx: lf.collect(ctx, **settings))
