"""Defines the limits on student code."""

from dataclasses import dataclass

MEGABYTE = 1 << 20


@dataclass(frozen=True)
class Limits:
    """What one call may use. `limits` in assignment.yaml changes them."""

    cpu_seconds: float = 5
    memory_mb: float = 512
    output_mb: float = 64
    result_mb: float = 32
