"""Draws the seconds of some jobs as grouped bars, in SVG."""

import math
from html import escape

COLOURS = {"spillway": "#1565c0", "duckdb": "#9e9e9e", "polars": "#cfcfcf"}
NAMES = {"spillway": "Spillway", "duckdb": "DuckDB", "polars": "Polars"}
WIDTH, LEFT, LONGEST_BAR, BAR, GAP, TOP = 760, 130, 430, 16, 14, 44


def draw(title: str, jobs: dict[str, dict[str, tuple[float, float]]]) -> str:
    """`jobs` has each engine's seconds and peak MiB."""
    longest = max(seconds for runs in jobs.values() for seconds, _ in runs.values() if math.isfinite(seconds))
    parts = [f'<text x="12" y="24" font-weight="bold">{escape(title)}</text>']
    y = TOP
    for job, runs in jobs.items():
        parts.append(f'<text x="12" y="{y + 12}">{escape(job)}</text>')
        for engine, colour in COLOURS.items():
            seconds, peak = runs.get(engine, (math.inf, 0))
            if math.isfinite(seconds):
                length = seconds / longest * LONGEST_BAR
                label = f"{NAMES[engine]} {seconds:.2f} s, {peak:,.0f} MiB"
                parts.append(f'<rect x="{LEFT}" y="{y}" width="{length:.1f}" height="{BAR - 2}" fill="{colour}"/>')
                parts.append(f'<text x="{LEFT + length + 6:.1f}" y="{y + 12}" font-size="12">{label}</text>')
                y += BAR
        y += GAP
    size = f'width="{WIDTH}" height="{y}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="14">'
    return "\n".join([head, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])
