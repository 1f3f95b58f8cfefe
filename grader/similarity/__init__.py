"""`grader similar`: pairs of submissions that are worth a person's look. It reads results and runs nothing."""
