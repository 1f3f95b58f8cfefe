"""Gathers the grades that are to be exported, and finds each student's cell in a platform's gradebook."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from grader.core.terminal import one_line, who
from grader.errors import UsageError
from grader.gradebook import Gradebook, record
from grader.gradebook.database import Store
from grader.gradebook.published import ExcusalSource, feedback_holds, note_excused
from grader.gradebook.types import LatePolicy, Row
from grader.platforms.base import Platform
from grader.platforms.known import platform_named
from grader.platforms.matching import Directory, Person, squash

EXCUSED = "EX"
NOT_ASSIGNED = "N/A"

STILL_OPEN = "since they or a partner can still hand in on time"
SEND_ANYWAY = "To send results that students should not see yet, give --include not_due."


@dataclass
class Scores:
    name: str
    titles: list[str]  # that the platform's column may have, the likeliest first
    max_score: float
    rows: list[Row]
    # A term's totals have none of the rest.
    policy: LatePolicy | None = None
    roster: dict[str, Person] = field(default_factory=dict)  # as it was when they were graded
    uploads: dict[str, str] = field(default_factory=dict)  # by student; the same for those who share one
    platforms: dict[str, str] = field(default_factory=dict)  # by student, where their upload came from
    partners: dict[str, list[str]] = field(default_factory=dict)
    waiting: dict[str, str] = field(default_factory=dict)  # by student, why they may not see results yet
    unmatched_files: list[str] = field(default_factory=list)


def scores_in(book: Store) -> Scores:
    """Read the grades as they stand at one moment."""
    with book.snapshot():
        outline = book.outline()
        titles = [outline["title"], outline["title"].partition(":")[0], outline["assignment"]]
        scores = Scores(outline["assignment"], titles, outline["max_score"], list(book.rows()))
        if isinstance(book, Gradebook):
            _add_assignment_details(scores, book)
    return scores


def reasons_to_wait(book: Gradebook, include: Collection[str] = ()) -> dict[str, str]:
    """Return, by student, why a score or its feedback would tell them something too early."""
    if "not_due" in include:
        return {}
    reasons = {}
    for student, earlier in (book.metadata("slip_days_reveal") or {}).items():
        reasons[student] = f"since their slip days would give away their score on {earlier} (send that first)"
    return reasons | dict.fromkeys(feedback_holds(book), STILL_OPEN)


def _add_assignment_details(scores: Scores, book: Gradebook) -> None:
    """Fill in what only an assignment's gradebook knows: the late policy, roster, uploads and who must wait."""
    scores.policy = book.outline()["policy"]
    scores.roster = {person["id"]: person for person in book.metadata("roster") or []}
    scores.uploads = record.counted_ids(book)
    scores.waiting = reasons_to_wait(book)
    scores.unmatched_files = [file["path"] for file in book.files("unmatched")]
    for student, details in record.student_details(book).items():
        scores.partners[student] = details["partners"]
        if attempt := record.counted_attempt(book, student):
            scores.platforms[student] = platform_named(attempt["platform"]).ids_from


@dataclass
class PlatformCell:
    """A student's place in the platform's gradebook."""

    person: Person
    score: str  # a number as `format_number` writes it, EXCUSED, NOT_ASSIGNED, a letter grade, or empty
    sent: Sequence[str] = ()  # the scores from here that it may hold, the latest last
    is_automatic: bool = False  # whether the platform is known to have given the score by itself
    objection: str = ""  # a further reason to hold the grade back
    will_deduct: bool = False  # whether the platform is known to take its own late penalty from this score

    @property
    def was_changed(self) -> bool:
        """Say whether a person entered this score on the platform."""
        return self.score not in ("", *self.sent) and not self.is_automatic

    @property
    def is_excused_there(self) -> bool:
        """Say whether the excusal was set on the platform, and not sent from here."""
        return self.score == EXCUSED and EXCUSED not in self.sent

    def sent_after(self, new_score: str | None) -> list[str]:
        """Return what to remember as `sent`, once this export has sent a score or has sent none."""
        earlier = list(self.sent)
        # Once a score has arrived, an older one in the cell would be someone's choice.
        if self.score in (new_score, *earlier[-1:]):
            earlier = [self.score]
        if new_score is None:
            return earlier
        return [*(score for score in earlier if score != new_score), new_score]


@dataclass
class Matches:
    """Who each student is among the platform's people."""

    people: dict[str, Person]  # by student
    by_name: set[str]  # the students whom no id matched
    strangers: list[Person]  # those whom only the platform has


def match(scores: Scores, platform: Platform, people: list[Person]) -> Matches:
    """Match by id, or else by a name that is unique on both sides. Two students never share a row."""
    directory = Directory(people)
    namesakes = Counter(squash(row["name"]) for row in scores.rows)
    found, by_name = {}, set()
    for row in scores.rows:
        student, name = row["student"], row["name"]
        trust_id = scores.platforms.get(student) == platform.name and not platform.local_ids
        person, named = directory.find([student, *row["ids"]], name, strict=not trust_id)
        if person:
            found[student] = person
        elif len(named) == 1 and namesakes[squash(name)] == 1:
            found[student] = named[0]
            by_name.add(student)
    found = _without_shared_rows(found)
    taken = {person["id"] for person in found.values()}
    return Matches(found, by_name, [person for person in people if person["id"] not in taken])


def _without_shared_rows(found: dict[str, Person]) -> dict[str, Person]:
    """Give a row that several students claim to the one who has its very id, or else to none of them."""
    claims = Counter(person["id"] for person in found.values())
    return {
        student: person
        for student, person in found.items()
        if claims[person["id"]] == 1 or student == person["id"]
    }


def follow_excusals(
    book: Gradebook, matches: Matches, excused_ids: Collection[str], platform: str, source: ExcusalSource
) -> list[str]:
    """Excuse here those whom the platform has excused, by its ids, and the reverse. Return lines that name them."""
    excused = {student: person["id"] in excused_ids for student, person in matches.people.items()}
    news, lines = note_excused(book, excused, platform, source), []
    for is_excused, heading in ((True, "Now excused"), (False, "No longer excused")):
        if names := [who(one, matches.people[one]["name"]) for one in news if excused[one] == is_excused]:
            lines.append(one_line(f"{heading}, as on {platform}: {', '.join(names)}"))
    return lines


def scale_factor(scores: Scores, column: str, maximum: float | None, scale: bool | None) -> float:
    """Return what to multiply the scores by: 1, unless `scale` asks to convert them to the column's maximum.

    Raise UsageError if the maximums differ and `scale` is None, or if there is no maximum to scale to.
    """
    if scale is None and maximum not in (None, scores.max_score):
        raise UsageError(
            f"{column} is out of {maximum:g}, and {scores.name} is out of {scores.max_score:g}."
            " Give --scale to convert the scores, or --no-scale to write them as they are."
        )
    if not scale:
        return 1
    if not maximum:
        raise UsageError(f"{column} does not say what it is out of, so --scale cannot be used.")
    return maximum / scores.max_score


def describe_scaling(scores: Scores, factor: float) -> str:
    """Return a phrase to add to a sentence if the scores were scaled, or else nothing."""
    if factor == 1:
        return ""
    return f", scaled from {scores.max_score:g} to {scores.max_score * factor:g}"
