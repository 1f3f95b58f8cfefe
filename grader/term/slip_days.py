"""Work out what lateness costs from the number of days alone, without looking at a score."""

from typing import NamedTuple

from grader.gradebook.lateness import judge_lateness, penalty_percent, spend_slip_days
from grader.gradebook.types import Allowance, LatePolicy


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
