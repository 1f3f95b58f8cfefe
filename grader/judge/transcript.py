"""Reads what one run of a program showed and wrote, and writes it out as it looked in a terminal."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from grader.sandbox.guest.console import Exchange
from grader.sandbox.guest.run_files import StartingFiles

_PRINTED = ("printed", "exit")  # the parts of the screen that are judged
_MARK = "   <-- the first difference"
_LINES_AROUND = 12  # shown above and below the first difference
_LINE_WIDTH = 160
_CONTROL_CODE = re.compile(r"\x1b(?:\[[\d;?]*[A-Za-z]|c)")  # sets a colour, or clears the screen


def is_exchange(value: object) -> bool:
    """Return whether a value is a console's record of a run."""
    return type(value) is dict and value.keys() == Exchange.__annotations__.keys()


def input_text(stdin: str, files: StartingFiles) -> list[str]:
    """Return what is typed and what each file holds, as lines to show."""
    parts = [stdin]
    for path, content in files.items():
        if content and isinstance(content, str):
            parts += [f"[{path} holds:]", content]
    return [Transcript(part).as_in_terminal() for part in parts if part]


class Transcript:
    """One run: a console's `Exchange`, or just a text that was printed. Anything else counts as an empty run.

    Student code can send any value, so no part of it is taken on trust.
    """

    def __init__(self, run: Any) -> None:
        if type(run) is str:
            run = {"screen": [("printed", run)]}
        elif type(run) is not dict:
            run = {}
        self.is_judged = run.get("screen") is not None  # what a function prints may be beside the point
        self.screen: list[tuple[str, str]] = [
            (item[0], item[1])
            for item in _of_type(list, run.get("screen"))
            if type(item) is tuple and list(map(type, item)) == [str, str]
        ]
        self.ending: str = _of_type(str, run.get("ending")) or "success"
        self.files: dict[str, str | bytes] = {
            path: content
            for path, content in _of_type(dict, run.get("files")).items()
            if type(content) in (str, bytes)
        }
        self.returned = run.get("returned")

    @cached_property
    def printed(self) -> str:
        """Its standard output without the prompts, and then the text of `sys.exit(text)`."""
        return self._text(*_PRINTED)

    @property
    def is_program(self) -> bool:
        return bool(self._text("command"))

    @property
    def lines_read(self) -> int:
        return self._text("typed").count("\n")

    @property
    def has_prompts(self) -> bool:
        return bool(self._text("prompt"))

    @property
    def is_waiting(self) -> bool:
        """Whether it was still asking for input when the run ended."""
        return self.ending in ("waiting", "never_stops")

    @property
    def saw_end(self) -> bool:
        """Whether it tried to read past the end of the input."""
        return bool(self._text("end"))

    @property
    def asks_at_end(self) -> bool:
        """Whether it called `input()` when no input was left."""
        parts = [part for part, _ in self.screen]
        return ("prompt", "end") in zip(parts, parts[1:])

    def cut_at_end_of_input(self) -> None:
        """Forget all that was shown after the first read past the end of the input."""
        parts = [part for part, _ in self.screen]
        if "end" in parts:
            self.screen = self.screen[: parts.index("end") + 1]
            self.ending = "waiting"

    def drop_control_codes(self) -> None:
        """Forget the codes that a terminal obeys and does not show."""
        self.screen = [(part, _CONTROL_CODE.sub("", text)) for part, text in self.screen]

    def other_views(self, due: "Transcript") -> Iterator[tuple[str, str]]:
        """Yield other pairs of this run's text and the reference's, of which any one may agree."""
        on_screen = (*_PRINTED, "prompt", "typed")
        yield self._text(*on_screen), due._text(*on_screen)
        if due.has_prompts:  # `print("Name: ", end=""); input()` looks just like `input("Name: ")`.
            yield self.without_printed_prompts(), due.printed
        # The text of sys.exit goes to standard error, so it may be matched there, and is no more due than the rest.
        if due._text("exit"):
            yield self._text(*_PRINTED, "stderr"), due.printed
        else:
            yield self._text("printed"), due.printed

    def without_printed_prompts(self, whole_lines: bool = False) -> str:
        """Return what is printed, but for the unfinished line before each read that has no prompt.

        With `whole_lines`, a finished line in that place is left out too.
        """
        shown = [(part, text) for part, text in self.screen if text]
        kept = ""
        for (part, text), (following, _) in zip(shown, [*shown[1:], ("", "")]):
            if part == "printed" and following in ("typed", "end"):
                text = text[: text.rfind("\n", 0, -1 if whole_lines else None) + 1]
            if part in _PRINTED:
                kept += text
        return kept

    def as_in_terminal(self, marked: int | None = None) -> str:
        """Return the screen, with a mark on the line that holds this offset of the printed text."""
        lines = "".join(text for _, text in self.screen).rstrip().split("\n")
        index = 0 if marked is None else self._line_on_screen(marked)
        lines = [line if len(line) <= _LINE_WIDTH else f"{line[:_LINE_WIDTH]}..." for line in lines]
        if marked is not None:
            lines += [""] * (index >= len(lines))
            index = min(index, len(lines) - 1)
            lines[index] += _MARK
        first = max(index - _LINES_AROUND, 0)
        last = first + 2 * _LINES_AROUND + 1
        shown = lines[first:last]
        if first:
            shown.insert(0, "[...]")
        if last < len(lines):
            shown.append("[...]")
        if self.ending != "success":
            shown.append("[It is still asking for input.]" if self.is_waiting else "[It ends in failure.]")
        return "\n".join(shown).encode(errors="replace").decode()

    def _line_on_screen(self, offset: int) -> int:
        line = 0
        for part, text in self.screen:
            if part in _PRINTED:
                if offset < len(text):
                    return line + text.count("\n", 0, offset)
                offset -= len(text)
            line += text.count("\n")
        return line

    def _text(self, *parts: str) -> str:
        return "".join(text for part, text in self.screen if part in parts)


def _of_type(kind: type, value: object) -> Any:
    """Return the value if it is of this type, or else an empty one that is."""
    return value if type(value) is kind else kind()
