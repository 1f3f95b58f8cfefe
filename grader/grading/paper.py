"""Compares the work on paper of several attempts, so that no page is passed over unseen."""

from grader.core.files import PAPER_FOLDER, is_page_choice
from grader.engine.paper_files import questions_named
from grader.gradebook.flags import Flag
from grader.gradebook.record import StoredAttempt, code_in

_CAME_APART = (
    "A PDF or a photograph came apart from the work that counts, so no marker sees it. See files.csv."
)
_LEFT_BEHIND = (
    "An earlier attempt has work on paper that the one which counts does not replace. See files.csv."
)


def pages_in(attempt: StoredAttempt) -> set[str]:
    """Return the checksums of an attempt's PDFs and photographs."""
    files = attempt.details["files"]
    return {files[path] for path in files if path.startswith(PAPER_FOLDER)} - choice_in(attempt)


def choice_in(attempt: StoredAttempt) -> set[str]:
    """Return the checksum of the file that says which page answers which question, if an attempt has one."""
    return {sha256 for path, sha256 in attempt.details["files"].items() if is_page_choice(path)}


def takes_over(other: StoredAttempt, own: StoredAttempt, partners_sent: list[StoredAttempt]) -> bool:
    """Say whether a partner's attempt, `other`, continues a student's `own`. `partners_sent` are all of theirs."""
    is_later = (other.arrived, other.id) > (own.arrived, own.id)
    if _code(other) != _code(own):
        # The student only added pages to the partner's code, and the partner has changed that code since.
        has_added = any(
            _code(base) == _code(own) and pages_in(base) < pages_in(own) and base.id < own.id
            for base in partners_sent
        )
        return is_later and has_added and pages_in(own) <= pages_in(other)
    if choice_in(other if is_later else own):  # Its sender has seen the pages, and may have removed some.
        return is_later and (pages_in(own), choice_in(own)) != (pages_in(other), choice_in(other))
    return pages_in(own) < pages_in(other)


def _code(attempt: StoredAttempt) -> set[str]:
    return set(code_in(attempt.details).values())


def passed_over(ordered: list[StoredAttempt], counted: StoredAttempt, questions: list[str]) -> list[Flag]:
    """Return a flag if the attempt that counts neither has nor replaces the paper of another in `ordered`."""
    ids = [attempt.id for attempt in ordered]
    place = ids.index(counted.id) if counted.id in ids else 0
    answered = _questions_on_paper(counted, questions)
    rivals = ordered[place:] if answered and counted.details["submitted"] else ordered
    apart = [attempt for attempt in rivals if not attempt.details["has_code"]]
    if apart and pages_in(apart[-1]) - pages_in(counted):
        return [Flag("which_attempt", _CAME_APART)]
    if any(_questions_on_paper(attempt, questions) - answered for attempt in ordered[:place]):
        return [Flag("which_attempt", _LEFT_BEHIND)]
    return []


def _questions_on_paper(attempt: StoredAttempt, questions: list[str]) -> set[str]:
    """Return the questions that an attempt's paper may answer. A file that names none may answer any."""
    found: set[str] = set()
    for path in attempt.details["files"]:
        if path.startswith(PAPER_FOLDER):
            found.update(questions_named(path.removeprefix(PAPER_FOLDER), questions) or questions)
    return found
