"""Turns attempts and the roster into students: who sent what, what counts, and what became of each file."""

from collections import defaultdict
from dataclasses import dataclass, field

from grader.core.terminal import who
from grader.errors import UsageError
from grader.gradebook import Gradebook, record
from grader.gradebook.flags import Flag
from grader.gradebook.published import extension_for
from grader.gradebook.record import StoredAttempt
from grader.gradebook.types import PlatformState, StudentDetails
from grader.grading import attempts, paper
from grader.grading.rosters import SenderMatcher
from grader.platforms.known import platform_named
from grader.platforms.matching import Person, new_person, squash

MAX_TEAM = 6
"""A larger group is taken for a section, whose members hand in their own work."""

Record = tuple[str, str, str, str]
"""A row of the table of files: path, state, student, reason."""


@dataclass
class Student:
    person: Person
    sent: list[StoredAttempt] = field(default_factory=list)  # under their own name, or their group's
    counted: StoredAttempt | None = None
    partner: str = ""  # whose attempt counts, if it is not among `sent`
    partners: set[str] = field(default_factory=set)
    flags: list[Flag] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def forget(book: Gradebook, student: str, downloaded: bool) -> None:
    """Leave out a student's attempts from before this run, though they stay in the gradebook.

    Raise UsageError if there is no such student. `downloaded` says whether this run read a download.
    """
    found = next((entry for entry in record.enrolled(book) if entry.student == student), None)
    forgotten = book.metadata("forgotten") or {}
    if found and found.sender_id and not found.partner:
        book.set_metadata("forgotten", forgotten | {found.sender_id: book.metadata("runs") - downloaded})
    elif not found and student not in forgotten:
        raise UsageError(f"There is no student {student!r} to forget. grades.csv lists the ids.")


def enrol(book: Gradebook, downloaded: bool = False) -> list[str]:
    """Work out the class from the roster and the attempts. Return the stems of the students who have gone.

    `downloaded` says whether this run read a download.
    """
    forgotten: dict[str, int] = book.metadata("forgotten") or {}
    by_sender: dict[str, list[StoredAttempt]] = defaultdict(list)
    for attempt in record.attempts(book):
        if attempt.seen > forgotten.get(attempt.sender_id, 0):
            by_sender[attempt.sender_id].append(attempt)
    students, owners, records = _match(book, by_sender)
    _take_roster_times(book, students, owners, book.metadata("runs") if downloaded else None)
    _choose_attempts(book, students, [attempt for sent in by_sender.values() for attempt in sent])
    teams = _teams(students)
    for team in teams:
        _share(book, team)
    _note_partners(students, teams)
    _keep_choices_from_before_upgrade(book, students)
    for name, student in students.items():
        records |= _file_records(name, student)
    _flag_paper_passed_over(book, students)
    for files in book.downloads().values():
        records |= {(path, state, "", why) for state, paths in files.items() for path, why in paths.items()}
    record.store_file_records(book, records)
    return _replace_students(book, students, owners)


def _choose_attempts(book: Gradebook, students: dict[str, Student], everyones: list[StoredAttempt]) -> None:
    """Choose which of their own attempts counts for each student, and flag any doubt."""
    if not everyones:
        return
    rule, has_policy = book.metadata("attempt_rule") or "latest", bool(book.outline()["policy"])
    latest = max(everyones, key=lambda attempt: attempt.seen)
    for student in students.values():
        if not student.sent:
            continue
        student.counted, doubts = attempts.choose(book, student.person, student.sent, rule)
        student.flags += doubts + _doubts(student, student.counted, latest, has_policy)
        last = attempts.in_order(student.sent)[-1]
        if rule == "latest" and student.counted.details["has_code"] and not last.details["has_code"]:
            student.notes.append("The latest attempt held no code, so the one before it was graded.")


def _flag_paper_passed_over(book: Gradebook, students: dict[str, Student]) -> None:
    """Flag each grade that lacks paper which the student, or a partner with the same work, handed in."""
    for student in students.values():
        if not student.counted:
            continue
        partners = [students[name] for name in student.partners]
        sharers = [other for other in partners if other.counted and other.counted.id == student.counted.id]
        sent = {attempt.id: attempt for member in (student, *sharers) for attempt in member.sent}
        if any(map(paper.pages_in, sent.values())):
            questions = [question["name"] for question in book.outline()["questions"]]
            student.flags += paper.passed_over(
                attempts.in_order([*sent.values()]), student.counted, questions
            )


def _keep_choices_from_before_upgrade(book: Gradebook, students: dict[str, Student]) -> None:
    """Keep the attempt that an older version counted, until new work comes or staff give --attempt."""
    before = book.metadata("before_upgrade")
    if not before:
        return
    is_by_time = book.metadata("attempt_rule") == "on-time"
    for name in before["counted"].keys() & students.keys():
        student = students[name]
        team = [students[member] for member in (*student.partners, name)]
        choices = {attempt.id: (member, attempt) for member in team for attempt in member.sent}
        kept = before["counted"][name]
        if kept not in choices or max(choices) > before["last_attempt"]:
            continue
        # Under the rule on-time, an extension is a request to choose again.
        if not (is_by_time and extension_for(book, name)):
            _keep_choice(student, *choices[kept])


def _keep_choice(student: Student, uploader: Student, attempt: StoredAttempt) -> None:
    """Count an attempt that this version would not have chosen, and flag that."""
    if not student.counted or student.counted.id == attempt.id:
        return
    student.counted, student.partner, student.notes = attempt, "", []
    if uploader is not student:
        _count_for(student, uploader, attempt)
    text = "An older version chose this attempt, and this version would choose another. See files.csv."
    student.flags.append(Flag("which_attempt", text))


def _teams(students: dict[str, Student]) -> list[list[Student]]:
    """Return the roster's groups that are small enough to hand in together."""
    groups: dict[str, list[Student]] = defaultdict(list)
    for student in students.values():
        if group := squash(student.person["group"]):
            groups[group].append(student)
    return [group for group in groups.values() if len(group) <= MAX_TEAM]


def _note_partners(students: dict[str, Student], teams: list[list[Student]]) -> None:
    """Give each student their partners: their team, and anyone else whom their upload counts for."""
    sharers: dict[tuple[str, ...], list[Student]] = defaultdict(list)
    for student in students.values():
        # A platform that knows the groups lists one upload under each member's name.
        if student.counted and student.counted.details["tops"]:
            sharers[(student.counted.digest, *student.counted.details["tops"])].append(student)
    for team in [*teams, *sharers.values()]:
        for student in team:
            student.partners |= {other.person["id"] for other in team if other is not student}


def _match(
    book: Gradebook, by_sender: dict[str, list[StoredAttempt]]
) -> tuple[dict[str, Student], dict[str, list[str]], set[Record]]:
    """Return the students, whom each sender's id stands for, and the files that are nobody's."""
    people: list[Person] = book.metadata("roster") or []
    matcher = SenderMatcher(book, {sender_id: sent[-1].details for sender_id, sent in by_sender.items()})
    students = {person["id"]: Student(person) for person in people}
    owners: dict[str, list[str]] = {}
    records: set[Record] = set()
    for sender_id, sent in by_sender.items():
        found, flags = matcher.students_for(sender_id)
        if people and not found and not any(map(_could_be_a_students, sent)):
            reason = "holds no code, and nobody on the roster has this id"
            records |= {(path, "unmatched", "", reason) for path in sent[-1].details["used"]}
            continue
        owners[sender_id] = found or [matcher.id_as_stranger(sender_id)]
        for name in owners[sender_id]:
            student = students.setdefault(name, Student(new_person([name], "")))
            student.sent += sent
            student.flags += flags
    return students, owners, records


def _could_be_a_students(attempt: StoredAttempt) -> bool:
    return attempt.details["has_code"] or bool(attempt.details["name"])


def _take_roster_times(
    book: Gradebook, students: dict[str, Student], owners: dict[str, list[str]], run: int | None
) -> None:
    """Store each roster time on the attempt that is latest when that time is first seen, where it stays.

    If the time must be that of an upload which no download has held, flag the student instead.
    """
    for student in students.values():
        if not student.sent or not student.person["submitted"]:
            continue
        last = attempts.in_order(student.sent)[-1]
        times = [students[owner].person["submitted"] or "" for owner in owners[last.sender_id]]
        time = max(times, key=attempts.instant)
        if any(attempt.roster_time == time for attempt in student.sent):
            continue
        if (
            last.roster_time
            and last.seen != run
            and platform_named(last.details["platform"]).roster_times_uploads
        ):
            text = (
                f"The worksheet has an upload of {time[:16].replace('T', ' ')}, which no download has held."
            )
            student.flags.append(Flag("newer_upload", text))
        else:
            record.set_roster_time(book, last.id, time)
            student.sent[student.sent.index(last)] = last._replace(roster_time=time)


def _doubts(student: Student, counted: StoredAttempt, latest: StoredAttempt, has_policy: bool) -> list[Flag]:
    """Return the flags that come from a student's files and from their row in the roster."""
    flags = [Flag("unread_file", note) for note in counted.details["notes"]]
    last = max(student.sent, key=lambda attempt: attempt.seen)
    if last.seen < latest.seen and last.details["source"] == latest.details["source"]:
        text = "No longer in the download. The earlier file counts; --forget drops it."
        flags.append(Flag("withdrawn", text))
    if student.person["draft"]:
        flags.append(Flag("draft", "Moodle has this as a draft, which was not submitted."))
    if has_policy and (due := student.person["unread_due"]):
        flags.append(Flag("unread_extension", f"The worksheet gives a date that could not be read: {due}"))
    return flags


def _share(book: Gradebook, team: list[Student]) -> None:
    """Count one member's upload for those who uploaded no work, or the same work later and late."""
    members = {student.person["id"]: student for student in team}
    own = _own_work(book, members)
    if not own:
        return
    uploaders = {attempt.id: members[name] for name, attempt in own.items()}
    handed_in = list(own.values())
    latest = max(handed_in, key=lambda attempt: (attempt.arrived, attempt.id))
    for name, student in members.items():
        shared = attempts.first_receipt(book, student.person, own.get(name, latest), handed_in)
        if uploaders[shared.id] is student or shared is own.get(name):
            student.counted = shared
        else:
            _count_for(student, uploaders[shared.id], shared)
    works = {frozenset([*record.code_in(one.details).values(), *paper.pages_in(one)]) for one in handed_in}
    if len(works) > 1:
        names = " and ".join(who(name, members[name].person["name"]) for name in own)
        for student in team:
            student.flags.append(
                Flag("partners_differ", f"{names} are partners, and handed in different files.")
            )


def _own_work(book: Gradebook, members: dict[str, Student]) -> dict[str, StoredAttempt]:
    """Return each member's own work, unless a partner has continued it on time, as by adding pages to it."""
    own = {name: s.counted for name, s in members.items() if s.counted and s.counted.details["has_code"]}
    for name, attempt in list(own.items()):
        fuller = [one for other, one in own.items() if paper.takes_over(one, attempt, members[other].sent)]
        if any(not attempts.is_late(book, members[name].person, one) for one in fuller):
            del own[name]
    return own


def _count_for(student: Student, uploader: Student, attempt: StoredAttempt) -> None:
    """Count a partner's attempt for a student, with the partner's flags."""
    student.counted, student.partner = attempt, uploader.person["id"]
    student.flags = list(uploader.flags)
    student.notes = [f"This was handed in by {uploader.person['name'] or student.partner}."]


def _file_records(name: str, student: Student) -> set[Record]:
    """Say what became of each file that a student sent."""
    if not student.counted:
        return set()
    counted = student.counted.details
    records = {(path, "graded", name, counted["refusal"] or "") for path in counted["used"]}
    records |= {(path, "ignored", name, why) for path, why in counted["ignored"].items()}
    for attempt in student.sent:
        if attempt.id != student.counted.id:
            paths = {*attempt.details["used"], *attempt.details["ignored"]} - counted["ignored"].keys()
            records |= {(path, "superseded", name, "another attempt counts") for path in paths}
    return records


def _details(student: Student, owners: dict[str, list[str]]) -> StudentDetails:
    """Return what the gradebook stores about a student, from the roster and the attempt that counts."""
    person, counted = student.person, student.counted
    details = StudentDetails(
        name=person["name"],
        keys=list(dict.fromkeys(person["keys"])),
        group=person["group"],
        submitted=None,
        late=None,
        due=person["due"],
        platform=PlatformState(
            has_section_due=person.get("has_section_due", False),
            set_lateness=person.get("set_lateness"),
            last_upload=person["submitted"],
            unread_due=person["unread_due"],
        ),
        partner=student.partner,
        partners=sorted(student.partners),
        notes=student.notes,
        flags=list(dict.fromkeys(student.flags)),
    )
    if not counted:
        return details
    details["submitted"], details["late"] = counted.submitted, counted.details["late"]
    details["notes"] = student.notes + counted.details["notes"]
    if owners[counted.sender_id] == [person["id"]]:
        # The sender's name and ids are theirs, and not a group's.
        details["name"] = person["name"] or counted.details["name"]
        details["keys"] = list(dict.fromkeys([*person["keys"], *counted.details["keys"], counted.sender_id]))
    return details


def _replace_students(
    book: Gradebook, students: dict[str, Student], owners: dict[str, list[str]]
) -> list[str]:
    """Store the class, and return the stems of those who are no longer in it.

    Results and decisions follow a student to a new id, and partners get the marks of the upload that they share.
    """
    before = record.enrolled(book)
    had = {(old.student, old.sender_id) for old in before}
    record.store_students(
        book,
        {name: (_details(s, owners), s.counted.id if s.counted else None) for name, s in students.items()},
    )
    gone = []
    for old in before:
        for new_id in _heirs(old, students, owners):
            if (new_id, old.sender_id) not in had:
                record.inherit(book, new_id, old.student)
        if old.student not in students:
            record.remove_student(book, old.student)
            gone.append(old.stem)
    record.bind_times(book)
    for name, student in students.items():
        # One who has just come to share a partner's upload gets its marks too.
        if student.partner and student.counted and (name, student.counted.sender_id) not in had:
            record.share_decisions(book, name, student.partner)
    return gone


def _heirs(old: record.Enrolled, students: dict[str, Student], owners: dict[str, list[str]]) -> list[str]:
    """Return who a student has become, where a new roster gives other ids."""
    if old.sender_id and not old.partner:
        return owners.get(old.sender_id, [])
    if old.student in students:
        return []
    same = [name for name, student in students.items() if old.student in student.person["keys"]]
    if len(same) > 1:
        return []
    return same
