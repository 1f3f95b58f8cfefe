"""From graded folders to similar.csv and similar.html."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from filelock import FileLock

from grader.core.terminal import count, one_line, who
from grader.grading.outputs import as_csv, cell, write_file
from grader.similarity.export import earlier_export, export_code
from grader.similarity.page import PairRow, ShownStudent, similar_page
from grader.similarity.pairs import SimilarPair, matches_of, rank, same_wrong_output, shared_problems
from grader.similarity.scoring import Similarities, score_class
from grader.similarity.work import Work, read_class, read_earlier

COLUMNS = ["student_a", "student_b", "score", "name_a", "name_b", "problems", "same_wrong_output"]
MAX_PRINTED = 5
MAX_SHOWN = 50
MAX_SHOWN_EACH = 2  # so that one large group leaves room for the rest


def report_similar(folder: Path, against: Sequence[Path] = (), export: Path | None = None) -> list[str]:
    """Gives the lines to print."""
    if export:
        earlier_export(export)
    present, taken = read_class(folder), {folder.resolve().name}
    earlier = [read_earlier(path, folder, present.outline, taken) for path in dict.fromkeys(against)]
    works = [work for term in (present, *earlier) for work in term.works]
    scores = score_class(present.outline, works)
    pairs, chance = rank(works, scores)
    entries: list[PairRow] = []
    shown: Counter[int] = Counter()
    for pair in pairs:
        if len(entries) < MAX_SHOWN and min(shown[pair.a], shown[pair.b]) < MAX_SHOWN_EACH:
            shown.update((pair.a, pair.b))
            a, b = works[pair.a], works[pair.b]
            found = list(matches_of(pair, present.outline, works, scores))
            entries.append(PairRow(_person(a), _person(b), pair.score, a.checksum == b.checksum != "", found))
    compared = count(len(present.works), "submission")
    if earlier:
        compared += f" and {len(works) - len(present.works):,} from earlier terms"
    page = similar_page(present.outline, entries, compared, len(pairs), chance, present.left_out)
    with FileLock(folder / ".pages.lock"):
        write_file(folder / "similar.csv", as_csv(COLUMNS, _rows(pairs, works, scores)))
        write_file(folder / "similar.html", page)
    above = [pair for pair in pairs if pair.score >= chance]
    lines = [
        f"Compared {compared}. "
        + (f"{count(len(above), 'pair')} to look at:" if above else "No pair stands out.")
    ]
    lines += [f"  {_line(pair, works)}" for pair in above[:MAX_PRINTED]]
    lines += [f"  and {len(above) - MAX_PRINTED:,} more"] if above[MAX_PRINTED:] else []
    lines += ["Likeness has many causes, so read the work before you judge."] if above else []
    if weaker := len(pairs) - len(above):
        lines.append(f"Also listed: {count(weaker, 'pair')} within the reach of chance.")
    if present.left_out:
        lines.append(f"Left out as unreadable or withheld, and named on the page: {len(present.left_out):,}.")
    lines.append(f"Wrote similar.csv and similar.html. Open {folder / 'similar.html'}")
    if export:
        lines.append(f"Wrote {count(export_code(works, export), 'file')} of code to {export}.")
    return lines


def _person(work: Work) -> ShownStudent:
    return ShownStudent(work.student, work.name, work.term, work.partners)


def _line(pair: SimilarPair, works: list[Work]) -> str:
    a, b = (who(works[at].label, works[at].name) for at in (pair.a, pair.b))
    return one_line(f"{a} and {b}: {pair.score:g}")


def _rows(pairs: list[SimilarPair], works: list[Work], scores: Similarities) -> Iterator[list[str]]:
    for pair in pairs:
        a, b, problems = works[pair.a], works[pair.b], shared_problems(pair, scores)
        wrong = [name for name in problems if same_wrong_output(a, b, name)]
        cells = [a.label, b.label, f"{pair.score:.1f}", a.name, b.name, " ".join(problems), " ".join(wrong)]
        yield list(map(cell, cells))
