"""Works out slip days and totals, on every run, for a term: the graded folders in one folder, and course.yaml."""

POLICY_FILE = "course.yaml"
