"""`grader open` and `grader publish`."""

import dataclasses
import os
import tempfile
from collections import Counter
from datetime import datetime, timezone
from pathlib import Path

from grader.author.course import Assignment
from grader.author.planning import build_plan
from grader.author.release.archives import student_zip
from grader.author.release.handout import handout_files
from grader.core.errors import AuthorError, UsageError
from grader.core.parsing import parse_time
from grader.core.terminal import count, who
from grader.gradebook import Gradebook
from grader.gradebook.book import now
from grader.gradebook.lateness import due_time, in_zone
from grader.gradebook.site import Site, assignments, people, uploads
from grader.grading import folder
from grader.grading.run import grade_class
from grader.grading.site import enrolling
from grader.grading.site.standing import standing_of
from grader.grading.summary import section
from grader.grading.term.folders import is_graded
from grader.grading.term.run import total_term


def open_site(term: Path) -> Site:
    if term.exists() and not term.is_dir():
        raise UsageError(f"{term} is a file. Give the folder that holds each assignment's graded folder.")
    if is_graded(term):
        raise UsageError(f"{term} is one assignment's folder. Give the folder that holds them all.")
    return Site(term)


def course_of(site: Site) -> Path | None:
    """That of the last `grader open`."""
    relative = site.metadata("course")
    return (site.folder.resolve() / relative).resolve() if relative else None


def open_assignment(term: Path, assignment: Assignment, at: str | None) -> list[str]:
    """Opening it again gives students the hand-out as it is now, and regrades if the checks have changed."""
    name, opens, out = assignment.name, _opening_time(assignment, at), term / assignment.name
    plan = build_plan(assignment, public_only=True)
    with tempfile.TemporaryDirectory() as scratch:
        student_zip(assignment, handout_files(assignment, plan), Path(scratch, "handout.zip"))
        handout = Path(scratch, "handout.zip").read_bytes()
    with open_site(term) as site:
        folder.is_begun(out, None)
        with folder.sole_use(out, name) as book, book.transaction():
            # To `grader grade`, the site's store is a download: private, and never to be written over.
            book.set_downloads(book.downloads() | {str(site.path.resolve()): {}})
            if clashes := enrolling.take_roster(site, book):
                raise UsageError(
                    f"The site's {clashes[0]} in the roster of {out}. Give `grader links` a roster with the same ids."
                )
        grade_class(assignment, None, out)
        with Gradebook(out) as book:
            if not book.metadata("fingerprint"):
                raise AuthorError(f"{name} has a fault, so it was not opened. Run `grader verify {name}`.")
        earlier = assignments.opened(site).get(name)
        opens = earlier.opens if earlier and earlier.is_open and not at else opens
        public_plan = dataclasses.replace(plan, data=assignment.datasets).dumps()
        site.set_metadata("course", os.path.relpath(assignment.course.root, term.resolve()))
        notes = _total(site)
        assignments.store(site, name, opens, [p.name for p in plan.problems], handout, public_plan)
        has_class = any(not member.staff for member in people.everyone(site))
    local = f"{_in_course_zone(assignment, datetime.fromisoformat(opens)):%Y-%m-%d %H:%M %Z}"
    lines = [f"{name} is open to students." if opens <= now() else f"{name} opens to students on {local}."]
    if not assignment.late_policy:
        lines.append("It has no due time. To give it one, add `late:` to assignment.yaml and open it again.")
    if not has_class:
        lines.append(
            f"Nobody can come in yet: run `grader links {term} --roster FILE --url ADDRESS --out FILE`."
        )
    return lines + notes


def publish(term: Path, name: str, withdraw: bool) -> list[str]:
    if not term.is_dir():
        raise UsageError(f"{term} is not a folder. Give the folder that `grader open` was given.")
    with open_site(term) as site:
        if not (opened := assignments.opened(site).get(name)) or not opened.is_open:
            raise UsageError(f"{name} is not open to students. Run `grader open {term} {name}` first.")
        if withdraw:
            assignments.set_published(site, name, None)
            return [f"The feedback on {name} is hidden again, and students can hand in."]
        notes = _total(site)  # so that the first reader finds their slip days spent
        opened = opened._replace(published=opened.published or now())
        assignments.set_published(site, name, opened.published)
        students = [member for member in people.everyone(site) if not member.staff]
        with Gradebook(term / name) as book:
            states, policy = Counter(row["status"] for row in book.rows()), book.outline()["policy"]
            held = [who(m.id, m.name) for m in students if standing_of(site, book, opened, m).can_hand_in]
        queued = sum(uploads.waiting(site, name).values())
    lines = [f"Published {name}: students can read their feedback and ask for regrades. Hand-in is closed."]
    if policy and due_time(policy, None) > datetime.now(timezone.utc):
        lines.append(f"It is not yet due. To undo this: grader publish {term} {name} --withdraw")
    for many, noun, state in [
        (states["awaiting_marks"], "grade", "Awaiting marks, and shown as unfinished"),
        (states["withheld"], "grade", "Withheld or still being graded, and shown with no score"),
        (queued, "upload", "In the queue, which `grader serve` works through"),
    ]:
        lines += [f"{state}: {count(many, noun)}."] if many else []
    return (
        lines + section("Still within an extension, so feedback waits until it ends", held, len(held)) + notes
    )


def _total(site: Site) -> list[str]:
    try:
        total_term(site.folder, course_of(site))
    except UsageError as error:
        return [f"The term's slip days and totals are out of date: {error}"]
    return []


def _opening_time(assignment: Assignment, at: str | None) -> str:
    if not at:
        return now()
    try:
        time = parse_time(at)
    except ValueError as error:
        raise UsageError(f"--at: {error}.") from None
    if time.second == 59 and ":" not in at:  # a date alone opens with that day
        time = time.replace(hour=0, minute=0, second=0)
    return _in_course_zone(assignment, time).astimezone(timezone.utc).isoformat(timespec="seconds")


def _in_course_zone(assignment: Assignment, time: datetime) -> datetime:
    """That of its due time or, with none, this machine's."""
    policy = assignment.late_policy
    return in_zone(time, due_time(policy, None).tzinfo) if policy else time.astimezone()
