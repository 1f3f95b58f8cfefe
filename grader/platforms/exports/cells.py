"""Finds each student's cell in a platform's gradebook, and tells whether someone has changed it there."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from grader.core.terminal import one_line, who
from grader.gradebook import Gradebook, excusals
from grader.platforms.base import GradebookPlatform
from grader.platforms.exports.scores import Scores
from grader.platforms.matching import Directory, squash
from grader.platforms.person import Person

EXCUSED = "EX"
NOT_ASSIGNED = "N/A"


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


def match(scores: Scores, platform: GradebookPlatform, people: list[Person]) -> Matches:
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
    book: Gradebook, cells: dict[str, PlatformCell], platform: GradebookPlatform, source: excusals.Source
) -> list[str]:
    """Excuse here whoever the platform has excused, and the reverse. Return the lines that name them."""
    excused = {student: cell.score == EXCUSED for student, cell in cells.items()}
    news = excusals.follow(book, excused, platform.title, source)
    lines = []
    for is_excused, heading in ((True, "Now excused"), (False, "No longer excused")):
        names = [
            who(student, cells[student].person["name"]) for student in news if news[student] == is_excused
        ]
        if names:
            lines.append(one_line(f"{heading}, as on {platform.title}: {', '.join(names)}"))
    return lines
