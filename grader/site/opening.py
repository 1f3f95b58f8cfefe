"""Opens, closes and publishes an assignment on the site, for the commands of those names."""

import dataclasses
import os
import tempfile
from collections import Counter
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path

from grader.author.course import Assignment
from grader.author.release.handout import handout_files, student_zip
from grader.author.verify.whole import plans_to_release
from grader.core.parsing import parse_time
from grader.core.terminal import count, who
from grader.errors import AuthorError, UsageError
from grader.gradebook import Gradebook, backups
from grader.gradebook.database import now
from grader.gradebook.lateness import due_time, has_passed, in_zone
from grader.gradebook.published import feedback_holds
from grader.grading import folder
from grader.grading.run import grade_class
from grader.grading.summary import section
from grader.site import enrolling, people, tables, uploads
from grader.term.folders import REMOVED, folder_of, graded_in, move_to_removed, require_term
from grader.term.run import total_term
from grader.term.store import Opened, TermStore


def open_site(term: Path, create: bool = False) -> TermStore:
    """Open a term's store. With `create`, a folder that has never had one gets a new one."""
    require_term(term)
    return TermStore(term, create)


def course_of(site: TermStore) -> Path | None:
    """Return the folder of the course that `grader open` last used, or None if it was never run."""
    relative = site.metadata("course")
    if relative:
        return (site.folder.resolve() / relative).resolve()
    return None


def open_assignment(term: Path, assignment: Assignment, at: str | None) -> list[str]:
    """Show an assignment on the site, and return the lines to print.

    Opening it again gives students the hand-out as it is now, and regrades if the checks have changed.
    """
    name, opens = assignment.name, _opening_time(assignment, at)
    assignment.require_seed()
    with assignment.errors_in_own_terms():
        _, plan = plans_to_release(assignment)
    with tempfile.TemporaryDirectory() as scratch:
        student_zip(assignment, handout_files(assignment, plan), Path(scratch, "handout.zip"))
        handout = Path(scratch, "handout.zip").read_bytes()
    with open_site(term, create=True) as site:
        earlier = site.assignments(removed_too=True).get(name)
        notes = _prepare_gradebook(site, assignment, earlier)
        if earlier and earlier.is_open and not at:
            opens = earlier.opens
        with site.transaction():
            site.set_metadata("course", os.path.relpath(assignment.course.root, term.resolve()))
            public_plan = dataclasses.replace(plan, data=assignment.datasets).dumps()
            tables.store_assignment(site, name, opens, handout, public_plan)
        if earlier and earlier.published:
            notes.append(f"It is still published. To reopen hand-in: grader publish {term} {name} --withdraw")
        elif earlier and earlier.closed:
            notes.append(f"Hand-in is still closed. To reopen it: grader close {term} {name} --undo")
        if not people.students(site):
            notes.append(
                f"Nobody can come in yet: run `grader links {term} --roster FILE --url ADDRESS --out FILE`."
            )
        return _describe_opening(assignment, opens) + notes + _finish(site)


def _prepare_gradebook(site: TermStore, assignment: Assignment, earlier: Opened | None) -> list[str]:
    """Give the assignment a gradebook with its class and its plan, and grade what is in it.

    Return lines on changed groups and moved scores. Raise AuthorError if the assignment has a fault.
    """
    name, out = assignment.name, site.folder / assignment.name
    if earlier and not earlier.removed:
        folder_of(site.folder, name)  # A new gradebook in place of a lost one would have no marks.
    elif earlier and not out.exists() and (kept := sorted((site.folder / REMOVED).glob(f"*/{name}"))):
        kept[-1].rename(out)
    folder.is_begun(out, None)
    notes = []
    if not earlier or earlier.removed:
        notes = enrolling.enrol_class(site, name, earlier)
    with folder.sole_use(out, name) as book, book.transaction():
        if clashes := enrolling.take_class(site, book):
            raise UsageError(
                f"The site's {clashes[0]} in the roster of {out}. Grade it with a roster that has the site's ids."
            )
    notes += grade_class(assignment, None, out).moves
    with Gradebook(out) as book:
        if not book.metadata("fingerprint"):
            raise AuthorError(f"{name} has a fault, so it was not opened. Run `grader verify {name}`.")
    return notes


def _describe_opening(assignment: Assignment, opens: str) -> list[str]:
    """Return the lines that say when an assignment opens, with a warning if it has no due time."""
    if opens <= now():
        lines = [f"{assignment.name} is open to students."]
    else:
        local = _in_course_zone(assignment, datetime.fromisoformat(opens))
        lines = [f"{assignment.name} opens to students on {local:%Y-%m-%d %H:%M %Z}."]
    if not assignment.late_policy:
        lines.append("It has no due time. To give it one, add `late:` to assignment.yaml and open it again.")
    return lines


def close(term: Path, name: str, undo: bool = False) -> list[str]:
    """End hand-in without showing any feedback, or with `undo` allow it again. Return the lines to print."""
    with open_site(term) as site:
        opened = _visible(site, name)
        tables.set_time(site, name, "closed", None if undo else opened.closed or now())
        if undo and opened.published:
            lines = [f"{name} is published, so hand-in stays closed until `grader publish --withdraw`."]
        elif undo:
            lines = [f"Students can hand in {name} again."]
        else:
            lines = [f"Hand-in of {name} is closed, except for students whose extension is still running."]
        return lines + _finish(site)


def remove(term: Path, name: str) -> list[str]:
    """Take an assignment off the site and out of the term's totals, and return the lines to print.

    Its folder is moved aside. Nothing is deleted.
    """
    with open_site(term) as site:
        is_on_site, out = name in site.assignments(), _folder_holding(term, name)
        if not is_on_site and out not in graded_in(term):
            raise UsageError(f"There is no assignment {name} in {term}.")
        lines = [f"Removed {name} from the site and from the term's totals."]
        if out.exists():
            with folder.locked(out):
                lines.append(f"Its folder is now {move_to_removed(out, name)}.")
        tables.set_time(site, name, "removed", now())
        if is_on_site:
            lines.append(f"Its uploads are kept, and `grader open {term} {name}` brings it back.")
        return lines + _finish(site)


def _folder_holding(term: Path, name: str) -> Path:
    """Return an assignment's folder. One that was renamed would otherwise stay in the term's totals."""
    if not (term / name).exists():
        for path in graded_in(term):
            with suppress(UsageError), Gradebook(path) as book:
                if book.outline()["assignment"] == name:
                    return path
    return term / name


def publish(term: Path, name: str, withdraw: bool) -> list[str]:
    """Show students their feedback and close hand-in, or with `withdraw` undo that. Return lines to print."""
    with open_site(term) as site:
        opened = _visible(site, name)
        if withdraw:
            tables.set_time(site, name, "published", None)
            state = "Hand-in stays closed" if opened.closed else "Students can hand in"
            return [f"The feedback on {name} is hidden again. {state}.", *_finish(site)]
        moved = _total(site)  # The first reader must find their slip days spent.
        tables.set_time(site, name, "published", opened.published or now())
        notes = _finish(site)
        with Gradebook(term / name) as book:
            lines = _describe_publishing(site, book)
    return lines + notes + [line for line in moved if line not in notes]


def _describe_publishing(site: TermStore, book: Gradebook) -> list[str]:
    """Return the lines that `grader publish` prints, with who cannot see a finished grade yet."""
    name, policy, rows = book.folder.name, book.outline()["policy"], list(book.rows())
    lines = [f"Published {name}: students can read their feedback and ask for regrades. Hand-in is closed."]
    if policy and not has_passed(due_time(policy, None), datetime.now(timezone.utc)):
        lines.append(f"It is not yet due. To undo this: grader publish {site.folder} {name} --withdraw")
    states = Counter(row["status"] for row in rows)
    queued = sum(uploads.waiting(site, name).values())
    for many, noun, state in [
        (states["awaiting_marks"], "grade", "Awaiting marks, and shown as unfinished"),
        (states["withheld"], "grade", "Withheld or still being graded, and shown with no score"),
        (queued, "upload", "In the queue, which `grader serve` works through"),
    ]:
        if many:
            lines.append(f"{state}: {count(many, noun)}.")
    holds = feedback_holds(book, closed=True)
    held = [who(row["student"], row["name"]) for row in rows if row["student"] in holds]
    return lines + section(
        "They or a partner have an extension, so feedback waits until it ends", held, len(held)
    )


def _visible(site: TermStore, name: str) -> Opened:
    """Return an assignment of the site. Raise UsageError if students cannot see it, or its folder is gone."""
    opened = site.assignments().get(name)
    if not opened or not opened.is_open:
        raise UsageError(f"{name} is not open to students. Run `grader open {site.folder} {name}` first.")
    folder_of(site.folder, name)
    return opened


def _finish(site: TermStore) -> list[str]:
    """Bring the term up to date after a change, back its store up, and return what to say."""
    lines = _total(site)
    backups.back_up(site)
    return lines


def _total(site: TermStore) -> list[str]:
    """Work out the term's totals again, and return lines on the scores that moved, or on why it failed."""
    if not graded_in(site.folder):
        return []
    try:
        return total_term(site.folder, course_of(site)).moved_lines()
    except UsageError as error:
        return [f"The term's slip days and totals are out of date: {error}"]


def _opening_time(assignment: Assignment, at: str | None) -> str:
    """Return `--at` as an ISO time in UTC, or now if it is not given. A bare date means that day's start."""
    if not at:
        return now()
    try:
        time = parse_time(at)
    except ValueError as error:
        raise UsageError(f"--at: {error}.") from None
    if time.second == 59 and ":" not in at:  # A date alone means the start of that day here, and not its end.
        time = time.replace(hour=0, minute=0, second=0)
    return _in_course_zone(assignment, time).astimezone(timezone.utc).isoformat(timespec="seconds")


def _in_course_zone(assignment: Assignment, time: datetime) -> datetime:
    """Convert a time to the zone of the due time or, with none, to this machine's."""
    policy = assignment.late_policy
    if policy:
        return in_zone(time, due_time(policy, None).tzinfo)
    return time.astimezone()
