"""A term: the graded folders in one folder, and course.yaml. Slip days and totals are worked out on every run."""

POLICY_FILE = "course.yaml"
