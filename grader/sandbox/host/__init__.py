"""Runs on the judge's side: `backends` starts processes, `process` owns their deadlines, and `session` speaks to one."""
