"""Times every command and page, on a small input and on one ten times as large, each beside a floor."""

import argparse
import sys
import tempfile
import time
from contextlib import closing
from fnmatch import fnmatch
from pathlib import Path

from benchmarks import machine
from benchmarks.commands.fixtures import Fixtures
from benchmarks.commands.rows import Row, Timing
from benchmarks.commands.table import all_rows, as_line, as_table

MAX_TURNS = 3
ENOUGH_SECONDS = 1.5  # on the clock, after which no further turn is taken


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.commands", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="ROW", help="a name, or a pattern such as 'get:*'")
    parser.add_argument(
        "--all", action="store_true", help="also run the heavy rows that are not named in full"
    )
    parser.add_argument("--list", action="store_true", help="list the rows, and time nothing")
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="keep the inputs here for the next run of the same code"
    )
    options = parser.parse_args()
    rows = all_rows()
    for name in options.names:
        if not any(fnmatch(row.name, name) for row in rows):
            parser.error(f"no row is called {name}; see --list")
    rows = [row for row in rows if any(fnmatch(row.name, name) for name in options.names or ["*"])]
    if options.list:
        print("\n".join(row.name + " (heavy)" * row.is_heavy for row in rows))
        return
    rows = [row for row in rows if options.all or not row.is_heavy or row.name in options.names]
    with tempfile.TemporaryDirectory() as folder, closing(Fixtures(options.keep or Path(folder))) as fixtures:
        timed, failed = _time_rows(rows, fixtures)
    print(f"{as_table(timed)}\n\n{machine.describe()}")
    if failed:
        sys.exit(f"These rows did not do their job: {', '.join(failed)}.")


def _time_rows(rows: list[Row], fixtures: Fixtures) -> tuple[dict[Row, list[Timing]], list[str]]:
    """Return the timings of each row that did its job, and the names of the others."""
    timed, failed = {}, []
    for row in rows:
        try:
            timed[row] = [_best_of_turns(row, size, fixtures) for size in row.sizes]
        except (SystemExit, Exception) as error:
            print(f"{row.name} failed: {type(error).__name__}: {error}", file=sys.stderr)
            failed.append(row.name)
        else:
            print(as_line(row, timed[row]), file=sys.stderr)
    return timed, failed


def _best_of_turns(row: Row, size: int, fixtures: Fixtures) -> Timing:
    """Time a quick row several times, and return its least cost and least floor, which noise has touched least."""
    turns: list[Timing] = []
    started = time.monotonic() - fixtures.seconds_spent
    while len(turns) < MAX_TURNS and time.monotonic() - fixtures.seconds_spent - started < ENOUGH_SECONDS:
        fixtures.clear_scratch()
        turns.append(row.measure(fixtures, size))
    cheapest = min(turns, key=lambda turn: turn.cost.cpu)
    return Timing(cheapest.cost, min(turn.floor for turn in turns))


if __name__ == "__main__":
    main()
