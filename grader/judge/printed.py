"""Judges text: what a program or a function prints, how it ends, and the files that it writes."""

import math
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from itertools import zip_longest
from typing import Any, NamedTuple

from grader.judge.base import Judge, Tolerance, Trial, Verdict, wrong
from grader.judge.close import ATOL, RTOL
from grader.judge.compare import compare
from grader.judge.transcript import Transcript, is_exchange

_NUMBER = re.compile(r"([-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d{1,3})?)")
_SPACE_OUTSIDE_NUMBERS = re.compile(r"(?<!\d) | (?!\d)")  # "1 2" is not "12"
_MANY_DIGITS = (
    13  # A float this long is printed in full, so its last digits depend on the order of the arithmetic.
)
_SHOWN_CHARACTERS = 80
_PICTURES = ("*.png", "*.jpg", "*.jpeg", "*.gif", "*.svg", "*.pdf", "*.eps")

_TOO_MUCH = "It asks for more input than there is"
_TOO_LITTLE = "It asks for too little input"
_HINTS = {
    "never_stops_asking": (
        "It keeps reading after the input has ended. Check when the loop should end. At that point input() raises "
        "EOFError. A bare `except:` hides that, and even sys.exit(), so catch only the exceptions that you mean."
    ),
    "asks_too_much": "Check when it should stop asking. At the end of the input, input() raises EOFError.",
    "asks_too_little": "Check when it should ask again, and when it should stop.",
    "prints_nothing": "If your code is inside a function such as main(), is that function called? Does it print?",
    "prompt_with_print": 'A prompt that is made with print() counts as output. Write input("Your prompt: ") instead.',
    "letter_case": "The text differs only in its upper-case and lower-case letters.",
    "spacing": "The text differs only in its spaces or line breaks. print(a, b) puts a space between a and b.",
    "number_format": "The numbers have the right values, and are written in another way. Check their digits.",
    "rounding": (
        "The text differs only in the last digits of a number. If that number is rounded, check how, and to how "
        "many digits. int() and // cut off, and round() goes to the nearest."
    ),
    "line_order": "The lines are the right ones, in another order.",
    "extra_lines": "The right lines are all there, with others among them. Print only what is asked for.",
}


class _Line(NamedTuple):
    text: str
    start: int  # its offset in the whole text


class _Difference(NamedTuple):
    """The first line in which two texts differ. A text that has ended by then has None."""

    number: int
    own: _Line | None
    due: _Line | None


class Output(Judge):
    """Compares text line by line. Prompts, spaces at the end of a line and blank lines at the end never count.

    With `rtol` or `atol`, numbers are compared by value. With `only`, a regular expression, nothing else that is
    printed counts. `ignore_files` has patterns, such as "*.log", of written files that do not count.
    """

    def __init__(
        self,
        *,
        ignore_case: bool = False,
        ignore_spacing: bool = False,
        rtol: float | None = None,
        atol: float | None = None,
        only: str | None = None,
        ignore_files: str | Sequence[str] = (),
    ) -> None:
        self.ignore_case, self.ignore_spacing = ignore_case, ignore_spacing
        self.rtol, self.atol = rtol, atol
        self.only = re.compile(only).pattern if only else None
        self.ignore_files = [ignore_files] if isinstance(ignore_files, str) else list(ignore_files)

    def expect(self, answer: Any) -> object:
        if not is_exchange(answer):
            return answer
        ignored = [*_PICTURES, *self.ignore_files]
        files = answer["files"].items()
        return answer | {"files": {p: text for p, text in files if not any(fnmatch(p, i) for i in ignored)}}

    def compare(self, got: object, trial: Trial) -> Verdict:
        if type(trial.expected) is not str and not is_exchange(trial.expected):
            return self._compare_values(got, trial.expected)
        if type(trial.expected) is str and type(got) is not str:
            return wrong("type", "It does not give the text that it should")
        own, due = _transcripts(got, trial)
        faults = (
            fault for judge in (self._of_screen, _of_ending, self._of_files) for fault in judge(own, due)
        )
        if fault := next(faults, None):
            return fault
        return self._compare_values(own.returned, due.returned)

    def _compare_values(self, got: object, expected: object) -> Verdict:
        """Judge what a function returns beside its files."""
        if expected is None:
            return Verdict()
        return compare(got, expected, Tolerance(self.rtol or RTOL, self.atol or ATOL), [])

    def shown(self, trial: Trial) -> str | None:
        return self.shown_answer(trial.expected, trial)

    def shown_answer(self, got: object, trial: Trial) -> str | None:
        if not is_exchange(trial.expected):
            return None
        own, due = _transcripts(got, trial)
        if due.is_judged and (difference := self._printed_difference(own, due)):
            return own.as_in_terminal(difference.own.start if difference.own else len(own.printed))
        parts = [own.as_in_terminal()]
        for path, content in due.files.items():
            written = own.files.get(path)
            if isinstance(written, str) and isinstance(content, str):
                difference = self._difference(written, content)
                start = difference.own.start if difference and difference.own else None
                parts += [f"[{path} holds:]", Transcript(written).as_in_terminal(start)]
        return "\n".join(filter(None, parts)) or "(nothing)"

    def trace(self, got: object, trial: Trial, verdict: Verdict) -> object:
        if not is_exchange(trial.expected):
            return got
        own, due = _transcripts(got, trial)
        files = [own.files.get(path) for path in due.files]
        texts = [own.printed if due.is_judged else "", *(text for text in files if isinstance(text, str))]
        return ["\n".join(texts), own.ending, own.lines_read]

    def alike(self, trace: object, known: object) -> bool | None:
        if type(trace) is list and type(known) is list:
            return trace[1:3] == known[1:3] and self.alike(trace[0], known[0])
        return type(trace) is str and type(known) is str and not self._difference(trace, known, self.only)

    def is_telling(self, trace: Any) -> bool:
        """Return whether different faults are unlikely to print this by chance, as they might print "no" or "0"."""
        text = str(trace[0] if type(trace) is list else trace).strip()
        return len(text) > len("False") or (len(text) > 1 and bool(_NUMBER.search(text)))

    def _of_screen(self, own: Transcript, due: Transcript) -> Iterator[Verdict]:
        """Yield what is wrong with the input that was asked for, and then with what was printed."""
        difference = self._printed_difference(own, due) if due.is_judged else None
        if not due.is_waiting:
            yield from _of_asking_too_much(own, due)
        # Where the reference has prompts, a person at the keyboard would notice each line that is asked for.
        if due.has_prompts or due.is_waiting or difference:
            yield from _of_asking_too_little(own, due)
        if difference:
            verdict = wrong("printed", _describe(difference, "It printed", " of the output"))
            verdict.hint = self._hint(own, due, self.only)
            yield verdict

    def _of_files(self, own: Transcript, due: Transcript) -> Iterator[Verdict]:
        for path, content in due.files.items():
            written = own.files.get(path)
            if written is None:
                yield _fault("written", "It does not write a file that it should", "", f": {path}")
            elif isinstance(written, str) and isinstance(content, str):
                if difference := self._difference(written, content):
                    verdict = wrong("written", _describe(difference, f"{path} has", f" of {path}"))
                    verdict.hint = self._hint(Transcript(written), Transcript(content))
                    yield verdict
            elif written != content:
                yield wrong("written", f"{path} does not hold the right bytes")

    def _printed_difference(self, own: Transcript, due: Transcript) -> _Difference | None:
        """Return the first printed line that differs, unless nobody could tell the two apart in a terminal."""
        difference = self._difference(own.printed, due.printed, self.only)
        if difference and all(self._difference(*texts, self.only) for texts in own.other_views(due)):
            return difference
        return None

    def _difference(self, text: str, expected: str, only: str | None = None) -> _Difference | None:
        if text == expected:
            return None
        pairs = zip_longest(self._lines(text, only), self._lines(expected, only))
        for number, (own, due) in enumerate(pairs, 1):
            if not (own and due and self.same_line(own.text, due.text)):
                return _Difference(number, own, due)
        return None

    def _lines(self, text: str, only: str | None) -> Iterator[_Line]:
        """Yield the lines that count, or else the matches of `only`."""
        flags = re.MULTILINE | (re.IGNORECASE if self.ignore_case else 0)
        if text := text.rstrip():
            for match in re.finditer(only or "^.*", text, flags):
                if match[0].strip() or not self.ignore_spacing:
                    yield _Line(match[0].rstrip(), match.start())

    def same_line(self, line: str, expected: str) -> bool:
        """Decide whether one line is right. A subclass may have its own rule."""
        if line == expected:
            return True
        (words, numbers), (due_words, due_numbers) = self._split(line), self._split(expected)
        return words == due_words and all(map(self._same_number, numbers, due_numbers))

    def _split(self, text: str) -> tuple[list[str], list[str]]:
        """Return what stands between the numbers of a text, in the form in which it is compared, and the numbers."""
        if self.ignore_spacing:
            text = _SPACE_OUTSIDE_NUMBERS.sub("", " ".join(text.split()))
        pieces = _NUMBER.split(text.casefold() if self.ignore_case else text)
        if self.ignore_spacing:
            pieces = [piece.strip() for piece in pieces]
        return pieces[::2], pieces[1::2]

    def _same_number(self, number: str, expected: str) -> bool:
        if number == expected:
            return True
        if self.rtol is not None or self.atol is not None:
            allowed = Tolerance(self.rtol or 0, self.atol or 0).around(float(expected))
            return abs(float(number) - float(expected)) <= allowed
        is_in_full = max(len(number), len(expected)) >= _MANY_DIGITS and "." in number and "." in expected
        return is_in_full and math.isclose(float(number), float(expected), rel_tol=1e-11)

    def _hint(self, own: Transcript, due: Transcript, only: str | None = None) -> tuple[str, str] | None:
        """Return the hint for the one way in which two texts differ, if there is such a way."""
        lines, due_lines = ([line.text for line in self._lines(run.printed, only)] for run in (own, due))
        text, expected = "\n".join(lines), "\n".join(due_lines)
        (words, numbers), (due_words, due_numbers) = self._split(text), self._split(expected)
        pairs = list(zip(numbers, due_numbers))
        rest, unprompted = iter(lines), own.without_printed_prompts(whole_lines=True)
        tests = {
            "prompt_with_print": not self._difference(unprompted, due.printed, only),
            "letter_case": not self._difference(text.casefold(), expected.casefold()),
            "spacing": "".join(text.split()) == "".join(expected.split()),
            "line_order": sorted(lines) == sorted(due_lines),
            "number_format": words == due_words and all(float(a) == float(b) for a, b in pairs),
            "rounding": words == due_words and all(_differs_by_rounding(a, b) for a, b in pairs),
            "extra_lines": bool(due_lines) and all(line in rest for line in due_lines),
        }
        return next(((name, _HINTS[name]) for name, holds in tests.items() if holds), None)


def _transcripts(got: object, trial: Trial) -> tuple[Transcript, Transcript]:
    """Return both runs. If the reference is left waiting for input, nothing after that moment is judged."""
    own, due = Transcript(got), Transcript(trial.expected)
    if not any("\x1b" in text for part, text in due.screen if part == "printed"):
        own.drop_control_codes()
    if due.is_waiting:
        own.cut_at_end_of_input()
        due.cut_at_end_of_input()
    return own, due


def _fault(kind: str, summary: str, hint: str, detail: str = "") -> Verdict:
    """Return a failure whose summary may be shown for a hidden case too. Its detail may not."""
    verdict = wrong(kind, summary + detail)
    verdict.summary = f"{summary}."
    if hint:
        verdict.hint = hint, _HINTS[hint]
    return verdict


def _of_asking_too_much(own: Transcript, due: Transcript) -> Iterator[Verdict]:
    if own.ending == "never_stops":
        yield _fault("input", f"{_TOO_MUCH}, and never stops asking", "never_stops_asking")
    elif own.is_waiting or (due.has_prompts and own.asks_at_end and not due.saw_end):
        yield _fault("input", _TOO_MUCH, "asks_too_much")


def _of_asking_too_little(own: Transcript, due: Transcript) -> Iterator[Verdict]:
    does_nothing = not (own.lines_read or own.saw_end or own.printed)
    if does_nothing and due.is_program:
        yield _fault("printed", "It reads nothing and prints nothing", "prints_nothing")
    elif does_nothing:
        yield wrong("printed", "It printed nothing. This function must print its answer, not return it")
    elif own.lines_read < due.lines_read:
        detail = f": it ends after reading {own.lines_read} of the {due.lines_read} lines"
        yield _fault("input", _TOO_LITTLE, "asks_too_little", detail)
    elif due.is_waiting and not own.saw_end:
        yield _fault("input", _TOO_LITTLE, "asks_too_little", ": it should ask again after the last line")


def _of_ending(own: Transcript, due: Transcript) -> Iterator[Verdict]:
    if due.ending == "success" and own.ending == "failure":
        yield _fault("ending", "It ends in failure, as sys.exit(1) does, and should end in success", "")
    if due.ending == "failure" and own.ending == "success":
        yield _fault("ending", "It ends in success, and should end in failure, as sys.exit(1) does", "")


def _describe(difference: _Difference, subject: str, of: str) -> str:
    """Word a difference. `subject` is such as "It printed", and `of` says where the text is."""
    number, own, due = difference
    if own and due:
        return f"Line {number}{of} is {_show(own.text)}, and should be {_show(due.text)}"
    if own:
        return f"{subject} too many lines. Line {number}, {_show(own.text)}, is extra"
    assert due
    return f"{subject} too few lines. Line {number} should be {_show(due.text)}"


def _differs_by_rounding(number: str, expected: str) -> bool:
    """Return whether two numbers are at most one unit apart, in the last digit of the one with fewer decimals."""
    own, due = float(number), float(expected)
    if "e" in (number + expected).lower() or (own.is_integer() and due.is_integer() and abs(due) < 10):
        return own == due  # A label or a small count that is off by one was probably not rounded.
    decimals = min(len(text.partition(".")[2]) for text in (number, expected))
    return abs(own - due) < 1.001 * 0.1**decimals


def _show(line: str) -> str:
    """Return the line in quotes, cut short if it is long."""
    if len(line) > _SHOWN_CHARACTERS:
        line = f"{line[:_SHOWN_CHARACTERS]}..."
    return repr(line)
