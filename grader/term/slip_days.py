"""Works out what lateness costs from the number of days alone, for as long as the score is hidden."""

from typing import NamedTuple

from grader.gradebook import Gradebook, published
from grader.gradebook.lateness import judge_lateness, penalty_percent, spend_slip_days
from grader.gradebook.types import Allowance, LatePolicy, Row
from grader.term.store import Opened


class Charge(NamedTuple):
    """What one assignment's lateness costs."""

    days: int = 0
    slip_days: int = 0  # those of the days that cost no points
    percent: float = 0


def charge_for(policy: LatePolicy, days: int, allowance: Allowance) -> Charge:
    """Return the cost of work that is `days` late, supposing that it has points to lose."""
    lateness = judge_lateness(policy, None, None, None)
    lateness["days"] = days
    lateness["percent"] = penalty_percent(policy, days)
    spend_slip_days(policy, lateness, allowance)
    return Charge(days, lateness["slip_days"], lateness["percent"])


def is_returned(book: Gradebook, row: Row, opened: Opened | None) -> bool:
    """Say whether a score has been handed back, so that slip days may depend on it."""
    if opened:
        return bool(opened.published)
    return published.was_given(book, row)
