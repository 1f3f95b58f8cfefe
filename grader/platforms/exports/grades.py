"""`grader export`: the platform's own gradebook file, with the scores filled in."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from grader.core.errors import UsageError
from grader.core.parsing import format_number
from grader.core.terminal import count, one_line, who
from grader.platforms.base import GradebookPlatform
from grader.platforms.exports.clearance import EXCUSED, Clearance, ExportRules, PlatformCell, clear
from grader.platforms.exports.scores import Scores
from grader.platforms.exports.sheets import Wanted, number_in
from grader.platforms.matching import Directory, squash
from grader.platforms.person import Person
from grader.platforms.roster import gradebook_platforms, people_in, platform_of, read_people
from grader.platforms.table import value


@dataclass
class Export:
    content: bytes
    lines: list[str]
    target: str  # under which to remember `known`
    known: dict[str, list[str]]


def destination(name: str) -> GradebookPlatform:
    """The platform that `--to` names."""
    known = {platform.name: platform for platform in gradebook_platforms()}
    if name not in known:
        raise UsageError(f"There is no export to {name!r}. Give --to one of {', '.join(sorted(known))}.")
    return known[name]


def fill_gradebook(
    scores: Scores,
    remembered: Callable[[str], dict[str, list[str]]],
    platform: GradebookPlatform,
    path: Path,
    column: str | None = None,
    include: Collection[str] = (),
    scale: bool | None = None,
    raw: bool = False,
) -> Export:
    """`include` names statuses to export anyway: with the score so far, or 0 where there is none.

    `remembered` gives, for a target, what earlier exports left as `known`.
    """
    table = read_people(path)
    found = platform_of(table)
    if found is not platform:
        mend = f"Use --to {found.name}" if found else f"Give the file from {platform.where_from}"
        raise UsageError(f"{path} is not a {platform.title} gradebook file. {mend}.")
    people = people_in(table)
    sheet = platform.lay_out(table, Wanted(column, scores.titles))
    title, out_of, maximum = one_line(table.header[sheet.column]), scores.max_score, sheet.maximum
    factor = scale_factor(scores, f"{title} in {path}", maximum, scale)

    rows, target = dict(table.rows), f"{platform.name} {sheet.key}"
    (matches, by_name), known = match(scores, platform, people), remembered(target)
    cells = {
        student: PlatformCell(
            person, _score_in(rows[person["line"]][sheet.column], sheet.mark), known.get(person["id"])
        )
        for student, person in matches.items()
    }
    clearance = clear(scores, cells, ExportRules(platform, include, raw, factor, maximum))
    note_matches(clearance, people, matches, by_name, f"in {path.name}")
    filled = []
    for person in people:
        if score := clearance.scores.get(person["id"]):
            filled.append(rows[person["line"]])
            filled[-1][sheet.column] = score.replace(".", sheet.mark)
    if not filled:
        said = ["There is no score to export. See --include in `grader export --help`.", *clearance.lines()]
        raise UsageError("\n".join(said))

    text = io.StringIO()
    quoted = table.quoted or platform.quotes_all
    writer = csv.writer(
        text, delimiter=table.separator, quoting=csv.QUOTE_ALL if quoted else csv.QUOTE_MINIMAL
    )
    for line in (table.header, *sheet.leading, *filled):
        writer.writerow(line[at] for at in sheet.kept)
    scaled = f", scaled from {out_of:g} to {maximum:g}" if factor != 1 else ""
    lines = [f"Filled in {count(len(filled), 'score')} under {title}{scaled}."]
    return Export(text.getvalue().encode(table.encoding), lines + clearance.lines(), target, clearance.known)


def scale_factor(scores: Scores, column: str, maximum: float | None, scale: bool | None) -> float:
    if scale is None and maximum not in (None, scores.max_score):
        raise UsageError(
            f"{column} is out of {maximum:g}, and {scores.name} is out of {scores.max_score:g}."
            " Give --scale to convert the scores, or --no-scale to write them as they are."
        )
    if scale and not maximum:
        raise UsageError(f"{column} does not say what it is out of, so --scale cannot be used.")
    return maximum / scores.max_score if scale and maximum else 1


def _score_in(cell: str, mark: str) -> str:
    """Words such as Needs Grading are no score, but may have one beside them. A letter grade is one."""
    text = value(cell)
    if text.upper() in ("EX", "N/A", "EXEMPT"):
        return EXCUSED
    if figure := re.search(r"-?\d(.*\d)?", text):
        return format_number(number_in(figure[0], mark)) or text
    return text if re.fullmatch(r"[A-F][+-]?", text) else ""


def match(
    scores: Scores, platform: GradebookPlatform, people: list[Person]
) -> tuple[dict[str, Person], set[str]]:
    """By id, or else by a name that is unique on both sides. Two students never share a row."""
    directory = Directory(people)
    namesakes = Counter(squash(row["name"]) for row in scores.rows)
    matches, by_name = {}, set()
    for row in scores.rows:
        student, name = row["student"], row["name"]
        trusted = scores.platforms.get(student) == platform.name and not platform.local_ids
        person = directory.with_key([student, *row["ids"]], name, strict=not trusted)
        named = directory.named(name)
        if not person and len(named) == 1 and namesakes[squash(name)] == 1:
            person = named[0]
            by_name.add(student)
        if person:
            matches[student] = person
    claims = Counter(person["id"] for person in matches.values())
    return {
        student: person
        for student, person in matches.items()
        if claims[person["id"]] == 1 or student == person["id"]
    }, by_name


def note_matches(
    clearance: Clearance, people: list[Person], matches: dict[str, Person], by_name: set[str], where: str
) -> None:
    if 2 * len(by_name) <= len(matches):
        for student, person in matches.items():
            if student in by_name and person["id"] in clearance.scores:
                clearance.notes["Matched by name, since the id differs"].append(who(student, person["name"]))
    matched = {person["id"] for person in matches.values()}
    for person in people:
        if person["id"] not in matched:
            clearance.notes[f"Left out, only {where}"].append(who(person["id"], person["name"]))
