"""Defines a row of the table, and how its commands are run."""

import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from benchmarks import measure
from benchmarks.measure import Cost

if TYPE_CHECKING:
    from benchmarks.commands.fixtures import Fixtures


class Timing(NamedTuple):
    cost: Cost
    floor: float  # CPU seconds


Measure = Callable[["Fixtures", int], Timing]


@dataclass(frozen=True)
class Row:
    name: str  # a command or a route, and after a hyphen what sets this row apart
    measure: Measure
    sizes: tuple[int, ...]  # only one, if nothing makes the work grow or the input is a real assignment
    unit: str
    floor: str
    shows_memory: bool = False
    is_heavy: bool = False  # It runs only when it is named in full, or with --all.

    @property
    def subject(self) -> str:
        return self.name.partition("-")[0]


ROWS: list[Row] = []


def row(
    name: str, sizes: tuple[int, ...], unit: str, floor: str, **options: bool
) -> Callable[[Measure], Measure]:
    """Add a function to the table. It times one size, and checks that the job was done."""

    def add(function: Measure) -> Measure:
        ROWS.append(Row(name, function, sizes, unit, floor, **options))
        return function

    return add


def require(condition: object, fault: str) -> None:
    """Stop the row, so that nothing is fast by failing."""
    if not condition:
        sys.exit(fault)


def python(
    *words: str | Path,
    cwd: Path | None = None,
    env: dict[str, str] | None = None,
    statuses: tuple[int, ...] = (0,),
) -> Cost:
    """Run Python, and return what it and all its descendants cost."""
    return (
        _launcher().submit(measure.run, sys.executable, *words, cwd=cwd, env=env, statuses=statuses).result()
    )


def grader(
    *words: str | Path, cwd: Path, env: dict[str, str] | None = None, statuses: tuple[int, ...] = (0,)
) -> Cost:
    return python("-m", "grader", *words, cwd=cwd, env=env, statuses=statuses)


@cache
def _launcher() -> ProcessPoolExecutor:
    """Return a small process to start commands from, since a child inherits its parent's peak of memory."""
    return ProcessPoolExecutor(1, get_context("spawn"))
