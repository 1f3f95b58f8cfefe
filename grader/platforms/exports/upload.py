"""Writing the files to upload, each whole or not at all."""

from collections.abc import Collection
from pathlib import Path

from grader.core.errors import UsageError
from grader.core.files import whole
from grader.gradebook import Gradebook, published
from grader.platforms.exports.feedback import pack_feedback
from grader.platforms.exports.grades import destination, fill_gradebook
from grader.platforms.exports.scores import scores_in
from grader.platforms.roster import gradebook_platforms


def write_uploads(
    book: Gradebook,
    to: str,
    gradebook: Path | None,
    out: Path | None,
    feedback: Path | None,
    column: str | None,
    include: Collection[str],
    scale: bool | None,
    raw: bool = False,
) -> list[str]:
    platform = destination(to)
    if feedback and not platform.takes_feedback:
        takers = " and ".join(other.title for other in gradebook_platforms() if other.takes_feedback)
        raise UsageError(f"--feedback is for {takers}. Send the pages in {book.folder / 'feedback'}.")
    precious = [book.path, book.folder / "grades.csv", *map(Path, book.downloads()), gradebook]
    for target in filter(None, (out, feedback)):
        if target.is_dir() or any(path and path.resolve() == target.resolve() for path in precious):
            raise UsageError(f"{target} would be overwritten, and is needed. Give the name of a new file.")
        precious.append(target)
    lines = []
    if gradebook and out:
        export = fill_gradebook(
            scores_in(book),
            lambda target: published.exported(book, target),
            platform,
            gradebook,
            column,
            include,
            scale,
            raw,
        )
        published.note_exported(book, export.target, export.known)
        with whole(out) as partial:
            partial.write_bytes(export.content)
        lines += [*export.lines, f"Import {out} into {platform.title}."]
    if feedback:
        with whole(feedback) as partial, partial.open("wb") as file:
            lines += pack_feedback(book, platform, file, include)
        lines.append(f"Upload {feedback} to the assignment in {platform.title}.")
    return lines
