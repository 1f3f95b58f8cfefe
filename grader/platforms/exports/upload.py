"""Runs `grader export`: writes the files to upload to a platform, each whole or not at all."""

from collections.abc import Collection
from pathlib import Path

from grader.core.files import atomic_write
from grader.core.terminal import count
from grader.errors import UsageError
from grader.gradebook import Gradebook, published
from grader.gradebook.store import Store
from grader.platforms.base import GradebookPlatform
from grader.platforms.exports.cells import follow_excusals
from grader.platforms.exports.decision import ExportRules, decide_export
from grader.platforms.exports.feedback import pack_feedback
from grader.platforms.exports.grades import describe_scaling, destination, read_gradebook, scale_factor
from grader.platforms.exports.scores import scores_in
from grader.platforms.roster import gradebook_platforms, read_people


def write_uploads(
    book: Store,
    to: str,
    gradebook: Path | None,
    out: Path | None,
    feedback: Path | None,
    column: str | None,
    include: Collection[str],
    scale: bool | None,
    raw: bool = False,
) -> list[str]:
    """Write the scores to `out` and the feedback to `feedback`, where given. Return the lines to print."""
    platform = destination(to)
    if feedback:
        _require_takes_feedback(platform, book)
    _require_new_files(book, gradebook, list(filter(None, [out, feedback])))
    lines: list[str] = []
    held: dict[str, str] = {}
    if gradebook and out:
        lines, held = _write_scores(book, gradebook, out, column, scale, ExportRules(platform, include, raw))
    if feedback and isinstance(book, Gradebook):
        try:
            with atomic_write(feedback) as partial, partial.open("wb") as file:
                lines += pack_feedback(book, platform, file, include, held)
        except UsageError as error:
            raise UsageError("\n".join([*lines, str(error)])) from None
        lines.append(f"Upload {feedback} to the assignment in {platform.title}.")
    return lines


def _require_takes_feedback(platform: GradebookPlatform, book: Store) -> None:
    if not platform.takes_feedback:
        takers = " and ".join(other.title for other in gradebook_platforms() if other.takes_feedback)
        raise UsageError(f"--feedback is for {takers}. Send the pages in {book.folder / 'feedback'}.")


def _require_new_files(book: Store, gradebook: Path | None, targets: list[Path]) -> None:
    needed = [book.path, book.folder / "grades.csv", *map(Path, book.downloads()), gradebook]
    for target in targets:
        if target.is_dir() or any(path and path.resolve() == target.resolve() for path in needed):
            raise UsageError(f"{target} would be overwritten, and is needed. Give the name of a new file.")
        if target.suffix.lower() == ".xlsx":
            raise UsageError(f"Platforms import CSV files, not workbooks. Give {target.with_suffix('.csv')}.")
        needed.append(target)


def _write_scores(
    book: Store, gradebook: Path, out: Path, column: str | None, scale: bool | None, rules: ExportRules
) -> tuple[list[str], dict[str, str]]:
    """Return the lines to print and, by student, why their feedback must wait with their score."""
    scores = scores_in(book)
    file = read_gradebook(read_people(gradebook), rules.platform, scores, column)
    factor = scale_factor(scores, f"{file.title} in {gradebook}", file.sheet.maximum, scale)
    cells = file.cells(published.exported(book, file.target))
    excusals = []
    if isinstance(book, Gradebook) and rules.platform.takes_excusals:
        excusals = follow_excusals(book, cells, rules.platform, "current")
    if excusals:
        scores = scores_in(book)

    decision = decide_export(scores, cells, rules._replace(factor=factor, maximum=file.sheet.maximum))
    decision.note_matches(file.matches, f"in {gradebook.name}")
    notes = excusals + decision.lines()
    if not decision.scores:
        heading = "There is no score to export. See --include in `grader export --help`."
        raise UsageError("\n".join([heading, *notes]))
    published.note_exported(book, file.target, decision.sent)
    with atomic_write(out) as partial:
        partial.write_bytes(file.filled_in(decision.scores))
    published.note_given(book, decision.given)
    filled = f"Filled in {count(len(decision.scores), 'score')} under {file.title}"
    lines = [
        f"{filled}{describe_scaling(scores, factor)}.",
        *notes,
        f"Import {out} into {rules.platform.title}.",
    ]
    return lines, decision.no_feedback
