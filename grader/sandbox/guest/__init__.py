"""Runs on the confined side: `warm` forks, `confine` locks the fork in, `child` loads, and `runner` answers calls."""
