"""What a student is told, and in what order. Both forms of the feedback are made from this."""

from typing import NamedTuple

from grader.core.result import Evidence, Place
from grader.gradebook.types import SET_ASIDE, Grade, GradedProblem, Mark
from grader.reports import words


class CaseLine(NamedTuple):
    title: str
    passed: bool
    public: bool
    score: float
    max_score: float
    news: str  # what failed, unless that was said already


class Repair(NamedTuple):
    """A problem that lost points."""

    problem: GradedProblem
    message: str
    place: Place | None
    example: tuple[str, Evidence] | None  # a failed case's title, and what happened in it
    cases: list[CaseLine]


class Feedback(NamedTuple):
    sums: list[tuple[str, str]]  # how the score is made up
    changes: list[str]  # what regrades did to it
    repairs: list[Repair]  # the most valuable first
    unattempted: list[GradedProblem]
    remarks: list[tuple[str, str]]  # a problem's name, and what else is to be said of it
    written: list[GradedProblem]


def arrange(grade: Grade) -> Feedback:
    code = [problem for problem in grade["problems"] if problem["kind"] == "code"]
    written = [problem for problem in grade["problems"] if problem["kind"] == "written"]
    repairs, unattempted, remarks = [], [], []
    for problem in sorted(code, key=words.lost, reverse=True):
        if not words.lost(problem):
            remarks += [(problem["name"], remark) for remark in remarks_on(problem)]
        elif problem["outcome"] == "not_attempted":
            unattempted.append(problem)
        else:
            repairs.append(_repair(problem))
    changes = [f"On {c['at'][:10]} it went {words.move(c)}: {c['why']}" for c in grade["changes"]]
    return Feedback(_sums(grade, code, written), changes, repairs, unattempted, remarks, written)


def without_score(grade: Grade) -> str:
    ending = (
        "This assignment has no score for you." if grade["status"] in SET_ASIDE else "There is no score yet."
    )
    return f"{words.STATUSES[grade['status']]}. {ending}"


def mark_parts(mark: Mark) -> list[tuple[float, str]]:
    """Points and what they are for. They add up to the mark."""
    parts = [(item["points"], item["text"]) for item in mark["items"]]
    if mark["points"] and (parts or mark["points"] != mark["score"]):
        parts.append((mark["points"], "From the marker"))
    total = sum(points for points, _ in parts)
    if parts and (cap := round(mark["score"] - total, 2)):
        limit = "the question's points" if cap < 0 else "0"
        parts.append((cap, f"These add up to {words.number(total)}, and a mark is capped at {limit}"))
    return parts


def fault_place(problem: GradedProblem) -> Place | None:
    """The line to mark."""
    places = (case["place"] for case in problem["cases"] if not case["passed"])
    return problem.get("place") or next(filter(None, places), None)


def remarks_on(problem: GradedProblem) -> list[str]:
    """Credit carried forward, voided cases, an override, and the grader's own notes."""
    remarks = list(problem.get("notes", ()))
    # The engine's note on carried credit says it better, where there is one.
    if (carried := problem.get("carried")) and not any(carried[0] in note for note in remarks):
        earlier = " and ".join(f"`{name}`" for name in carried)
        remarks.append(f"Graded with a right {earlier} in place of yours, so that slip is charged only once.")
    if voided := problem.get("voided"):
        titles = " ".join(f"“{case['title']}”" for case in problem["cases"] if case["name"] in voided)
        remarks.append(f"Withdrawn for the whole class, and counted as passed: {titles}")
    if override := problem.get("override"):
        was, now = words.number(problem["automatic_score"]), words.number(problem["score"])
        remarks.append(f"Staff changed the score from {was} to {now}: {override['reason']}")
    return remarks


def _repair(problem: GradedProblem) -> Repair:
    message, example = problem.get("message") or "", None
    cases, said = [], {message}
    for case in problem["cases"]:
        news = ""
        if not case["passed"]:
            if not example and case["disclosed"] and case["evidence"]:
                example = case["title"], case["evidence"]
            if case["message"] and case["message"] not in said:
                said.add(news := case["message"])
        if case["max_score"] or not case["passed"]:
            cases.append(
                CaseLine(
                    case["title"], case["passed"], case["public"], case["score"], case["max_score"], news
                )
            )
    return Repair(problem, message, fault_place(problem), example, cases)


def _sums(grade: Grade, code: list[GradedProblem], written: list[GradedProblem]) -> list[tuple[str, str]]:
    sums: list[tuple[str, str]] = []
    if grade["score"] is None:
        return sums
    if code and written:
        sums.append(("Code", _subtotal(code)))
        waiting = sum(problem["max_score"] for problem in written if problem["outcome"] == "unmarked")
        pending = "not marked" if grade["override"] else "to be marked"
        if waiting and all(problem["outcome"] != "marked" for problem in written):
            sums.append(("Written", f"{words.points(waiting)} {pending}"))
        else:
            sums.append(
                ("Written", _subtotal(written) + f", {words.number(waiting)} {pending}" * (waiting > 0))
            )
    elif grade["problems"] and (grade["penalty"] or grade["kept"] or grade["override"]):
        sums.append(("Code" if code else "Written", _subtotal(grade["problems"])))
    if grade["penalty"] and grade["lateness"]:
        sums.append(
            (f"Late penalty, {words.number(grade['lateness']['percent'])}%", words.signed(-grade["penalty"]))
        )
    if grade["kept"]:
        sums.append(("Kept from before a regrade", words.signed(grade["kept"])))
    if grade["override"] and grade["raw_score"] is not None:
        now = grade["override"]["score"]
        change = f"from {words.number(now - grade['adjustment'])} to {words.number(now)}"
        sums.append((f"Staff changed the total {change}", words.signed(grade["adjustment"])))
    return sums


def _subtotal(problems: list[GradedProblem]) -> str:
    score, most = sum(p["score"] for p in problems), sum(p["max_score"] for p in problems)
    return f"{words.number(score)} of {words.number(most)}"
