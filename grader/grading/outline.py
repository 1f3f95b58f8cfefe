"""The assignment as the gradebook keeps it, so that reports need no course."""

from typing import TYPE_CHECKING, cast

from grader.gradebook.types import Heading, Outline, WrittenQuestion

if TYPE_CHECKING:
    from grader.author.course import Assignment
    from grader.engine.plan import Plan


def outline_of(assignment: "Assignment", plan: "Plan | None", earlier: Outline | None) -> Outline:
    settings = assignment.settings
    problems = earlier["problems"] if earlier else []
    if plan:
        problems = [Heading(name=p.name, title=p.title, kind="code", points=p.points) for p in plan.problems]
        problems += [
            Heading(name=q.name, title=q.title, kind="written", points=q.points) for q in plan.written
        ]
    return Outline(
        assignment=assignment.name,
        title=settings.title,
        max_score=plan.max_score if plan else earlier["max_score"] if earlier else settings.points,
        problems=problems,
        questions=[cast(WrittenQuestion, q.model_dump(exclude={"rubric"})) for q in assignment.questions],
        policy=assignment.late_policy,
    )
