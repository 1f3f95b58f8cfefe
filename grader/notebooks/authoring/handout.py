"""Makes the hand-out of an assignment that keeps its own notebooks."""

import re

from grader.author.course import Assignment
from grader.engine.plan import Plan
from grader.errors import AuthorError
from grader.notebooks.authoring.notebook import HANDOUT
from grader.notebooks.grading.walk import notebooks_of

_LEFT_IN = re.compile(r"#+ *(BEGIN SOLUTION|BEGIN HIDDEN TESTS)")


def own_notebooks(assignment: Assignment, public: Plan) -> dict[str, str]:
    """Return the text of each file that students edit: the notebooks, and the stubs of their modules."""
    texts = {}
    for notebook in notebooks_of(public):
        for number, cell in enumerate(notebook.cells, 1):
            if cell.kind == "code" and (marker := _LEFT_IN.search(cell.text)):
                place = f"solutions/{assignment.name}/{HANDOUT}/{notebook.name}, cell {number}"
                raise AuthorError(
                    f"{place} has {marker[1].strip()}, and students get it as it is. Take that part out."
                )
        texts[notebook.name] = (assignment.folder / HANDOUT / notebook.name).read_text("utf-8-sig")
        texts |= notebook.stubs
    return texts
