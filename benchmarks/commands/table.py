"""Gathers the rows, and writes their timings as a Markdown table."""

from importlib import import_module

from benchmarks.commands.rows import ROWS, Row, Timing

GROUPS = ("authors", "grading", "staff", "terms", "canvas", "site_pages", "marking_pages")
HEADING = (
    "| Row | Input | CPU ms | Floor, CPU ms | × the floor | Growth | Peak MB | The floor |\n"
    "|---|---|--:|--:|--:|--:|--:|---|"
)


def all_rows() -> list[Row]:
    for group in GROUPS:
        import_module(f"{__package__}.{group}")
    return ROWS


def as_table(timed: dict[Row, list[Timing]]) -> str:
    """Return the table, with the worst ratio first."""
    order = sorted(timed, key=lambda row: max(map(_ratio, timed[row])), reverse=True)
    return "\n".join([HEADING, *(as_line(row, timed[row]) for row in order)])


def as_line(row: Row, timings: list[Timing]) -> str:
    """Return one row. Its growth is the cost of the large input over that of the small one."""
    growth = memory = ""
    if len(timings) > 1:
        growth = f"{timings[-1].cost.cpu / timings[0].cost.cpu:.1f}"
    if row.shows_memory:
        memory = "; ".join(f"{timing.cost.peak_mb:,.0f}" for timing in timings)
    cells = [
        f"`{row.name}`",
        "; ".join(f"{size:,}" for size in row.sizes) + f" {row.unit}",
        "; ".join(_milliseconds(timing.cost.cpu) for timing in timings),
        "; ".join(_milliseconds(timing.floor) for timing in timings),
        "; ".join(f"{_ratio(timing):,.1f}" for timing in timings),
        growth,
        memory,
        row.floor,
    ]
    return f"| {' | '.join(cells)} |"


def _ratio(timing: Timing) -> float:
    return timing.cost.cpu / timing.floor


def _milliseconds(seconds: float) -> str:
    decimals = 1 if seconds < 0.1 else 0
    return f"{1000 * seconds:,.{decimals}f}"
