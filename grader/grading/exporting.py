"""Opens an assignment or a term for `export` and `push`, and brings it up to date before and after."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from grader.core.terminal import one_line
from grader.gradebook import Gradebook, backups
from grader.grading import outputs
from grader.grading.term.folders import graded_in, is_graded
from grader.grading.term.following import follow, open_to_send
from grader.platforms.exports.scores import Source


@contextmanager
def open_for_export(
    folder: Path,
    course: Path | None,
    say: Callable[[list[str]], None],
    take_excusals: Callable[[Gradebook], list[str]],
    feedback_or_raw: bool,
) -> Iterator[Source]:
    """Open an assignment's grades, or a term's totals.

    For a term, `take_excusals` first asks the platform about each assignment, since a student may have been
    excused there after its scores were sent.
    """
    if not is_graded(folder):
        for path in graded_in(folder):
            with Gradebook(path) as book:
                if lines := take_excusals(book):
                    say([one_line(f"{path.name}: {line}") for line in lines])
                    outputs.refresh(book)
    with open_to_send(folder, course, say, feedback_or_raw) as book:
        try:
            yield book
        finally:
            if isinstance(book, Gradebook) and book.outdated():  # The platform has told of an excusal.
                outputs.refresh(book)
                say(follow(folder, course))
        backups.back_up(book)
