"""Fills the page on which staff mark groups of equal wrong answers, and saves what they give."""

from collections import Counter
from typing import NamedTuple, TypedDict

from flask import Response, jsonify, request

from grader.core.result import Likeness
from grader.gradebook import groups, record
from grader.gradebook.groups import Group, Lowers
from grader.gradebook.marking import Conflict, Revision
from grader.gradebook.types import Decision, GradedProblem
from grader.marking import names
from grader.marking.api import MarkerRequest, RowId, Text, api, marker_of
from grader.marking.workspace import current_book, current_workspace
from grader.reports.rendering import template

GROUPS_A_PAGE = 20
LISTS = {
    "stale": "To check again",
    "unexplained": "Unexplained",
    "explained": "Explained by a hint",
    "empty": "Marked, and now empty",
}


class GroupChange(MarkerRequest):
    group: Text
    revision: RowId
    comment: Text  # With no comment and no score, the mark is undone.
    score: float | None
    lowers: int = 0  # how many students the marker has been told will lose points


class Card(NamedTuple):
    """What the page shows of one group."""

    group: Group
    members: list[tuple[str, str]]  # the alias and the label of each
    example: GradedProblem | None  # the first member's
    likeness: Likeness
    overridden: int  # how many members have an override, which comes before the group's score
    history: list[Decision]  # the latest first
    stale: list[tuple[Decision, int]]  # each mark from before a regrade, and how many members have it


class Listing(TypedDict):
    """One page of one list of groups."""

    lists: list[tuple[str, str, int]]  # the key, the title and the length of each
    chosen: str
    cards: list[Card]
    start: int  # how many groups come before these
    more: int  # how many come after
    revision: int


def listing() -> Listing:
    """Return the groups that the request's `list` and `start` ask for."""
    found, revision = groups.all_groups(current_book())
    lists = {key: [group for group in found if _list_of(group) == key] for key in LISTS}
    chosen = request.args.get("list", "")
    if chosen not in lists:
        chosen = "stale" if lists["stale"] else "unexplained"
    start = max(request.args.get("start", 0, int), 0)
    return Listing(
        lists=[(key, title, len(lists[key])) for key, title in LISTS.items()],
        chosen=chosen,
        cards=_cards(lists[chosen][start : start + GROUPS_A_PAGE]),
        start=start,
        more=max(len(lists[chosen]) - start - GROUPS_A_PAGE, 0),
        revision=revision.decision,
    )


def _list_of(group: Group) -> str:
    if group.stale:
        return "stale"
    if not group.members:
        return "empty"
    return "explained" if group.is_explained else "unexplained"


def _cards(shown: list[Group]) -> list[Card]:
    """Return each group's card, with names hidden if the marker asked for that."""
    book, cards = current_book(), []
    people = record.student_details(book)
    with_total = {
        student for student, last in book.last_decisions("override").items() if last.value is not None
    }
    for group in shown:
        overrides = book.last_decisions("override", group.problem)
        overridden = with_total | {student for student, last in overrides.items() if last.value is not None}
        example = _example(group)
        stale = {mark.revision: mark for mark in group.stale.values()}
        holders = Counter(mark.revision for mark in group.stale.values())
        cards.append(
            Card(
                group=group,
                members=[(names.alias(one), names.label(one, people[one]["name"])) for one in group.members],
                example=example,
                likeness=groups.likeness_of(example) if example else "nothing",
                overridden=len(overridden.intersection(group.members)),
                history=book.history("", "group", group.id)[::-1],
                stale=[(stale[revision], many) for revision, many in holders.most_common()],
            )
        )
    return cards


def _example(group: Group) -> GradedProblem | None:
    """Return the first member's problem as this marker may see it."""
    if not group.members:
        return None
    grade = current_book().markable(group.members[0])
    grade["problems"] = [problem for problem in grade["problems"] if problem["name"] == group.problem]
    return next(iter(names.visible(grade)["problems"]), None)


@api.post("/group")
def save_group() -> Response:
    """Save or undo a group's mark. Whether or not it is saved, the reply tells what the group has now."""
    change = GroupChange.model_validate(request.get_json())
    book, refusal, lowers = current_book(), "", 0
    try:
        groups.save(
            book,
            change.group,
            names.restore(change.comment, groups.comments(book)),
            change.score,
            by=marker_of(change),
            revision=Revision(change.revision),
            lowers=change.lowers,
        )
        current_workspace().on_change()
    except Lowers as error:
        refusal, lowers = str(error), error.students
    except Conflict as error:
        refusal = str(error)
    found, revision = groups.all_groups(book)
    group = next((group for group in found if group.id == change.group), Group(change.group))
    status = template("group-status.html", __package__).render(card=_cards([group])[0], names=names)
    return jsonify(refusal=refusal, lowers=lowers, status=status, revision=revision.decision)
