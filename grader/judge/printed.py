"""Judges a function that prints its answer and returns nothing."""

import math
import re
from itertools import zip_longest

from grader.judge.base import Judge, Trial, Verdict, wrong

# A float that is printed in full. Its last digits depend on the order of the arithmetic.
_LONG_DECIMAL = re.compile(r"(?<![\d.])(\d{1,30}\.\d{1,30}(?:e[-+]\d{1,3})?)")
_MANY_DIGITS = 13
_SHOWN_CHARACTERS = 80


class PrintedText(Judge):
    """The lines must be the reference's, but for the last digits of a float that is printed in full."""

    def compare(self, got: object, trial: Trial) -> Verdict:
        if type(got) is not str:
            return wrong("printed", "It printed far more than it should")
        if trial.expected and not got:
            return wrong("printed", "It printed nothing. This function must print its answer, not return it")
        lines, expected = _lines(got), _lines(trial.expected)
        for number, (line, due) in enumerate(zip_longest(lines, expected), 1):
            if line is None:
                return wrong(
                    "printed", f"It stopped after line {number - 1}. Line {number} should be {_show(due)}"
                )
            if due is None:
                return wrong("printed", f"It printed too many lines. Line {number}, {_show(line)}, is extra")
            if not _same_line(line, due):
                return wrong("printed", f"Line {number} is {_show(line)}, and should be {_show(due)}")
        return Verdict()

    def alike(self, trace: object, known: object) -> bool | None:
        return type(known) is str and not self.compare(trace, Trial({}, known, [])).failure_kind


def _lines(text: str) -> list[str]:
    return text.split("\n") if text else []


def _same_line(line: str, expected: str) -> bool:
    if line == expected:
        return True
    # After the split, the numbers are at the odd places.
    pieces, due = _LONG_DECIMAL.split(line), _LONG_DECIMAL.split(expected)
    return pieces[::2] == due[::2] and all(map(_same_number, pieces[1::2], due[1::2]))


def _same_number(number: str, expected: str) -> bool:
    is_in_full = max(len(number), len(expected)) >= _MANY_DIGITS
    return number == expected or (is_in_full and math.isclose(float(number), float(expected), rel_tol=1e-11))


def _show(line: str) -> str:
    if len(line) > _SHOWN_CHARACTERS:
        line = f"{line[:_SHOWN_CHARACTERS]}..."
    return repr(line)
