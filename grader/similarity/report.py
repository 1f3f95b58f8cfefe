"""Compares a graded class, and writes similar.csv, similar.html and the export for MOSS, JPlag or Dolos."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from grader.core.terminal import count, one_line, printable, who
from grader.errors import UsageError
from grader.grading.outputs import as_csv, cell, write_file
from grader.reports.rendering import template
from grader.similarity.pairs import SimilarPair, draw_side, rank
from grader.similarity.scoring import Similarities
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
OPEN_MATCHES = 3  # of a pair, besides those with the same wrong output
MAX_SHOWN = 50
MAX_SHOWN_EACH = 2  # One large group must leave room on the page for the others.


HEADING = "# Graded code, exported by `grader similar`.\n"


def report_similar(
    folder: Path, against: Sequence[Path] = (), export: Path | None = None, out: Path | None = None
) -> list[str]:
    """Write the two files into `out` or else `folder`, and any export. Return the lines to print."""
    out = out or folder
    if export:
        _earlier_export(export)  # A wrong folder is refused before the slow part.
    present, term_names = read_class(folder), {folder.resolve().name}
    submissions = list(present.submissions)
    for path in dict.fromkeys(against):
        submissions += read_earlier(path, folder, present.outline, term_names).submissions
    pairs, chance = rank(Similarities(present.outline, submissions))

    compared = count(len(present.submissions), "submission")
    if against:
        compared += f" and {len(submissions) - len(present.submissions):,} from earlier terms"
    shown = _pairs_to_show(pairs)
    page = template("similar.html", __package__).render(
        outline=present.outline,
        titles={problem["name"]: problem["title"] for problem in present.outline["problems"]},
        pairs=shown,
        above=sum(pair.score >= chance for pair in shown),
        compared=compared,
        listed=len(pairs),
        chance=chance,
        left_out=present.left_out,
        open_matches=OPEN_MATCHES,
        show=draw_side,
    )
    with FileLock(folder / ".pages.lock"):
        write_file(out / "similar.csv", as_csv(COLUMNS, (_cells(pair, chance) for pair in pairs)))
        # A character that reorders a line would show other code than was graded.
        write_file(out / "similar.html", printable(page))

    lines = _summary(compared, pairs, chance)
    if present.left_out:
        lines.append(f"Left out as unreadable or withheld, and named on the page: {len(present.left_out):,}.")
    lines.append(f"Wrote similar.csv and similar.html. Open {out / 'similar.html'}")
    if export:
        lines.append(f"Wrote {count(_export_code(submissions, export), 'file')} of code to {export}.")
    return lines


def _pairs_to_show(pairs: list[SimilarPair]) -> list[SimilarPair]:
    """Choose the first pairs for the page, but skip one whose two students have both been shown enough."""
    shown: list[SimilarPair] = []
    times_shown: Counter[int] = Counter()
    for pair in pairs:
        if len(shown) < MAX_SHOWN and min(times_shown[pair.a], times_shown[pair.b]) < MAX_SHOWN_EACH:
            times_shown.update((pair.a, pair.b))
            shown.append(pair)
    return shown


def _summary(compared: str, pairs: list[SimilarPair], chance: float) -> list[str]:
    """Return the lines to print: how many were compared, and the top pairs that chance does not explain."""
    above = [pair for pair in pairs if pair.score >= chance]
    if not above:
        lines = [f"Compared {compared}. No pair stands out from the class."]
    else:
        lines = [f"Compared {compared}. {count(len(above), 'pair')} to look at:"]
        for pair in above[:MAX_PRINTED]:
            names = " and ".join(who(one.label, one.name) for one in pair.submissions)
            lines.append(f"  {one_line(names)}: {pair.score:g}")
        if len(above) > MAX_PRINTED:
            lines.append(f"  and {len(above) - MAX_PRINTED:,} more")
        lines.append("Similar work has many causes, so read the work before you judge.")
    if weaker := len(pairs) - len(above):
        lines.append(f"Also listed: {count(weaker, 'pair')} that chance could explain.")
    return lines


def _cells(pair: SimilarPair, chance: float) -> list[str]:
    """Return one pair's row of similar.csv."""
    a, b = pair.submissions
    problems, wrong = " ".join(pair.problems), " ".join(pair.wrong_outputs)
    cells = [a.label, b.label, f"{pair.score:.1f}", a.name, b.name, problems, wrong]
    return [*map(cell, cells), "yes" if pair.score >= chance else "no"]


def _earlier_export(folder: Path) -> list[Path]:
    """Return the files that a new export would replace. Refuse a folder that holds anything else."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. Give --export a new folder.")
    found = [path for path in folder.glob("*") if not path.name.startswith(".")]
    for path in found:
        if not path.is_file() or not _was_exported(path):
            raise UsageError(
                f"{folder} holds {path.name}, which is not from an export. Give --export a new folder."
            )
    return found


def _export_code(submissions: list[Submission], folder: Path) -> int:
    """Replace the export in `folder`, and return the number of files."""
    earlier, written = set(_earlier_export(folder)), set()
    folder.mkdir(parents=True, exist_ok=True)
    for submission in submissions:
        if code := _code_of(submission):
            prefix = f"{submission.term}=" if submission.term else ""  # No stem has an equals sign.
            path = folder / f"{prefix}{submission.stem}.py"
            write_file(path, f"{HEADING}{code}\n")
            written.add(path)
    for path in earlier - written:
        path.unlink()
    return len(written)


def _code_of(submission: Submission) -> str:
    """Return each answer and helper once, without blank lines."""
    texts = dict.fromkeys(
        excerpt["text"] for answer in submission.answers.values() for excerpt in answer.code
    )
    return "\n\n\n".join("\n".join(filter(str.strip, text.split("\n"))) for text in texts)


def _was_exported(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(HEADING)) == HEADING.encode()
