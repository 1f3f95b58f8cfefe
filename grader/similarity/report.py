"""Compares a graded class, and writes similar.csv and similar.html."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from filelock import FileLock

from grader.core.terminal import count, one_line, who
from grader.gradebook.types import Outline
from grader.grading.outputs import as_csv, cell, write_file
from grader.similarity.export import earlier_export, export_code
from grader.similarity.page import ShownPair, similar_page
from grader.similarity.pairs import SimilarPair, matches_of, rank, same_wrong_output, shared_problems
from grader.similarity.scoring import Similarities, score_class
from grader.similarity.submissions import Submission, read_class, read_earlier

COLUMNS = [
    "student_a",
    "student_b",
    "score",
    "name_a",
    "name_b",
    "problems",
    "same_wrong_output",
    "stands_out",
]
MAX_PRINTED = 5
MAX_SHOWN = 50
MAX_SHOWN_EACH = 2  # One large group must leave room on the page for the others.


def report_similar(folder: Path, against: Sequence[Path] = (), export: Path | None = None) -> list[str]:
    """Write the two files, and the export if one is asked for. Return the lines to print."""
    if export:
        earlier_export(export)  # A wrong folder is refused before the slow part.
    present, term_names = read_class(folder), {folder.resolve().name}
    submissions = list(present.submissions)
    for path in dict.fromkeys(against):
        submissions += read_earlier(path, folder, present.outline, term_names).submissions
    scores = score_class(present.outline, submissions)
    pairs, chance = rank(submissions, scores)

    compared = count(len(present.submissions), "submission")
    if against:
        compared += f" and {len(submissions) - len(present.submissions):,} from earlier terms"
    shown = _pairs_to_show(pairs, present.outline, submissions, scores)
    page = similar_page(present.outline, shown, compared, len(pairs), chance, present.left_out)
    with FileLock(folder / ".pages.lock"):
        write_file(folder / "similar.csv", as_csv(COLUMNS, _rows(pairs, chance, submissions, scores)))
        write_file(folder / "similar.html", page)

    lines = _summary(compared, pairs, chance, submissions)
    if present.left_out:
        lines.append(f"Left out as unreadable or withheld, and named on the page: {len(present.left_out):,}.")
    lines.append(f"Wrote similar.csv and similar.html. Open {folder / 'similar.html'}")
    if export:
        lines.append(f"Wrote {count(export_code(submissions, export), 'file')} of code to {export}.")
    return lines


def _pairs_to_show(
    pairs: list[SimilarPair], outline: Outline, submissions: list[Submission], scores: Similarities
) -> list[ShownPair]:
    shown: list[ShownPair] = []
    times_shown: Counter[int] = Counter()
    for pair in pairs:
        if len(shown) < MAX_SHOWN and min(times_shown[pair.a], times_shown[pair.b]) < MAX_SHOWN_EACH:
            times_shown.update((pair.a, pair.b))
            matches = matches_of(pair, outline, submissions, scores)
            shown.append(ShownPair(submissions[pair.a], submissions[pair.b], pair.score, matches))
    return shown


def _summary(
    compared: str, pairs: list[SimilarPair], chance: float, submissions: list[Submission]
) -> list[str]:
    above = [pair for pair in pairs if pair.score >= chance]
    if not above:
        lines = [f"Compared {compared}. No pair stands out from the class."]
    else:
        lines = [f"Compared {compared}. {count(len(above), 'pair')} to look at:"]
        lines += [f"  {_describe(pair, submissions)}" for pair in above[:MAX_PRINTED]]
        if len(above) > MAX_PRINTED:
            lines.append(f"  and {len(above) - MAX_PRINTED:,} more")
        lines.append("Similar work has many causes, so read the work before you judge.")
    if weaker := len(pairs) - len(above):
        lines.append(f"Also listed: {count(weaker, 'pair')} that chance could explain.")
    return lines


def _describe(pair: SimilarPair, submissions: list[Submission]) -> str:
    a, b = submissions[pair.a], submissions[pair.b]
    return one_line(f"{who(a.label, a.name)} and {who(b.label, b.name)}: {pair.score:g}")


def _rows(
    pairs: list[SimilarPair], chance: float, submissions: list[Submission], scores: Similarities
) -> Iterator[list[str]]:
    for pair in pairs:
        a, b, problems = submissions[pair.a], submissions[pair.b], shared_problems(pair, scores)
        wrong = [name for name in problems if same_wrong_output(a, b, name)]
        cells = [a.label, b.label, f"{pair.score:.1f}", a.name, b.name, " ".join(problems), " ".join(wrong)]
        yield [*map(cell, cells), "yes" if pair.score >= chance else "no"]
