"""Writes the files of a project as students get them: those with stubs, and those that are supplied."""

import ast
import importlib.util
import re

from grader.author.checks import Checks
from grader.author.course import Assignment
from grader.author.regions import SolutionRegions, find_regions, unwritten
from grader.author.stubs import Stubs, source_of, top_name
from grader.core.result import Files
from grader.engine.plan import Plan, ProblemPlan
from grader.errors import AuthorError
from grader.loader.given import is_given
from grader.loader.programs import PROGRAM
from grader.loader.project import ProjectFile, absolute_imports, module_name
from grader.loader.statements import IMPORTS, first_line


def supplied_files(assignment: Assignment, checks: Checks) -> Files:
    """Return all that students get as it is: the files that assignment.yaml lists, and those that hold no problem."""
    if not assignment.is_project:
        return assignment.supplied
    with_problems = {problem.details.get("result_file", problem.file) for problem in checks.problems}
    rest = {path: content for path, content in assignment.reference.items() if path not in with_problems}
    for path in [path for path in rest if path.endswith(".py")]:
        where = f"solutions/{assignment.name}/reference/{path}"
        if find_regions(importlib.util.decode_source(rest[path]).split("\n"), where):
            raise AuthorError(
                f"{where} has a solution region and no problem, so students would get it solved. "
                "Declare a problem in it, or take the marks out."
            )
    return assignment.supplied | rest


def project_files(assignment: Assignment, plan: Plan, checks: Checks) -> dict[str, ProjectFile]:
    """Return each file in which students write answers, by its path."""
    project, kept_back = {}, {}
    for path in plan.answer_files:
        project[path], kept_back[path] = _file_with_stubs(assignment, plan, path)
    for path, file in project.items():
        classes = checks.seen_from(path).class_files.items()
        file["classes"] = {name: home for name, home in classes if name not in kept_back.get(home, ())}
    handed_out = assignment.reference | {path: file["blank"] for path, file in project.items()}
    for path, content in handed_out.items():
        if path.endswith(".py"):
            _require_imports_to_work(assignment, path, content, kept_back)
    return project


def _file_with_stubs(assignment: Assignment, plan: Plan, path: str) -> tuple[ProjectFile, set[str]]:
    """Return one file as students get it, without its `classes`, and the names that are left out of it."""
    problems = [problem for problem in plan.problems if problem.file == path]
    program = next((problem for problem in problems if problem.traits.is_program), None)
    names = {PROGRAM if p is program else p.local_name: p.name for p in problems}
    if program and len(problems) == 1:
        blank = f"{_header(path, plan)}\n\n{_blank_program(assignment, program)}\n".encode()
        return ProjectFile(blank=blank, given="", problems=names, classes={}), set()
    stubs = Stubs(assignment, plan, path)
    text = stubs.whole_file({name: _comment_above(name, problems) for name in stubs.of})
    if program and not re.search("^if __name__", text, re.MULTILINE):
        comment = _comment_above(program.local_name, [program])
        text += f'\n\n\n{comment}\nif __name__ == "__main__":\n    {unwritten(path)}'
    blank = f"{_header(path, plan)}\n\n{text}\n".encode()
    return ProjectFile(blank=blank, given=stubs.given(), problems=names, classes={}), stubs.kept_back()


def _blank_program(assignment: Assignment, program: ProblemPlan) -> str:
    """Return what students get of a program: all that is outside its regions, or else its docstring and given code."""
    source = importlib.util.decode_source(assignment.reference[program.file])
    lines, tree = source.split("\n"), ast.parse(source)
    regions = SolutionRegions(lines, f"solutions/{assignment.name}/reference/{program.file}")
    if regions.regions:
        return regions.whole_file(program.file)
    given = [node for node in tree.body if is_given(node, lines)]
    parts = []
    placeholder = f"{_comment_above(program.local_name, [program])}\n{unwritten(program.file)}"
    for node in tree.body:
        is_docstring = node is tree.body[0] and ast.get_docstring(tree)
        if is_docstring or (given and isinstance(node, IMPORTS)):
            parts.append(source_of(node, lines))
        elif node in given:
            parts.append("\n".join(lines[first_line(node) - 1 : node.end_lineno]))
        elif placeholder not in parts:
            parts.append(placeholder)
    return "\n\n".join(parts)


def _header(path: str, plan: Plan) -> str:
    """Return a file's first lines. Its path there tells it from a namesake, if a platform drops the folders."""
    return (
        f"# {path}, in {plan.assignment}. README.md says how to start.\n"
        f"# To check this file, run: python -m grader check {path}"
    )


def _comment_above(name: str, problems: list[ProblemPlan]) -> str:
    """Return the comment above one stub: the name and points of each problem that is answered in it."""
    lines = []
    for problem in problems:
        if top_name(problem.local_name) == name:
            worth = "1 point" if problem.points == 1 else f"{problem.points:g} points"
            # A function's title is in its docstring, and a value has none.
            title = f": {problem.title}" if problem.traits.is_value and problem.title != name else ""
            lines += [f"{problem.name}{title} ({worth})", *problem.details.get("prompt", "").splitlines()]
    return "\n".join(f"# {line}".rstrip() for line in lines)


def _require_imports_to_work(
    assignment: Assignment, path: str, content: bytes, kept_back: dict[str, set[str]]
) -> None:
    """Raise AuthorError if a file that students get imports a name that is left out of another."""
    files = {module_name(other): other for other in kept_back}
    for module, name in absolute_imports(ast.parse(content), path):
        if module in files and name in kept_back[files[module]]:
            raise AuthorError(
                f"solutions/{assignment.name}/reference/{path} imports {name} from {files[module]}, and students "
                f"do not get {name}. End its first line in `# given`, or import it inside the answer that uses it."
            )
