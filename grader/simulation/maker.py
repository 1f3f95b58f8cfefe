"""Writes one made-up student's work, from an assignment's right answers and declared mistakes."""

import ast
import builtins
import copy
import json
import random
import re
from collections.abc import Mapping
from functools import cache

from grader.author.checks import blame, load_checks
from grader.author.course import Assignment
from grader.author.planning import plan_from_checks
from grader.author.problem import Problem
from grader.author.program import Program
from grader.author.release.notebook import answer_cell, stub_notebook, stub_script
from grader.author.stubs import bound_names, top_name
from grader.author.verify.mutation import mutants_of
from grader.core.result import Files
from grader.core.text import as_plain_text
from grader.engine.plan import SINGLE_REFERENCE
from grader.loader.cells import JsonObject
from grader.loader.project import WRITTEN_ANSWERS
from grader.loader.written import PLACEHOLDER
from grader.simulation.mistakes import names_in, with_mistake

Code = dict[str, str]
"""A student's code, in order: the text of each top-level statement, under the name that it defines."""

# The kinds of work, and how common each is.
KINDS = {
    "right": 25,
    "nearly-right": 45,
    "blank": 3,
    "crashing": 8,
    "looping": 0.5,
    "syntax-error": 5,
    "unfinished": 12,
    "unreadable": 1.5,
}
MAX_MISTAKES = 3
_UNREADABLE_LENGTH = 200  # A notebook that is cut off here is no longer JSON.

# Code must parse until it has been moved into cells, so this line loses its bracket only in the finished file.
_LINE_TO_BREAK = "return (total + count)"
_FAULTY_BODIES = {
    "crashing": "return total / count",
    "looping": "while True:\n        pass",
    "syntax-error": _LINE_TO_BREAK,
    "unfinished": "raise NotImplementedError",
}
# Real notebooks have lines like these, which cannot run in grading.
_LEFTOVERS = "%matplotlib inline\nfrom google.colab import drive\nprint(input('Ready? '))"


def draw_in_turn(weights: Mapping[str, float], count: int, rng: random.Random) -> list[str]:
    """Return `count` keys of `weights`: first each key once, and then keys drawn at random by weight."""
    drawn = rng.choices(list(weights), list(weights.values()), k=count)
    return [*weights, *drawn][:count]


class Maker:
    """Makes up work for one file of an assignment. A style is an author's version of it that answers every problem."""

    def __init__(self, assignment: Assignment) -> None:
        self.assignment = assignment
        checks = load_checks(assignment)
        self._declared = checks.problems
        self._plan = plan_from_checks(assignment, public_only=True, checks=checks)
        self._work_in(next(iter(self._plan.project), SINGLE_REFERENCE))

    def _work_in(self, path: str) -> None:
        """Make `path` the file of the reference in which the made-up students differ."""
        assignment, plan = self.assignment, self._plan
        self.path = path
        self.problems = [p for p in self._declared if p.file == path and p.name not in plan.result_files]
        sources = assignment.alternatives()
        if plan.project:
            self._blanks = {".py": plan.project[path]["blank"].decode()}
            sources = {name: source for name, source in sources.items() if name.partition("/")[2] == path}
        else:
            self._blanks = {".py": stub_script(assignment, plan), ".ipynb": stub_notebook(assignment, plan)}
        # A program has no definition to replace. Each of its mistakes is a whole file.
        programs = [problem for problem in self.problems if isinstance(problem, Program)]
        self._wrong_programs = [source for program in programs for source in program.wrong_sources().values()]
        self._is_program = bool(programs)
        self.problems = [problem for problem in self.problems if problem not in programs]
        styles = [_split(as_plain_text(source)) for source in [assignment.reference[path], *sources.values()]]
        self.styles = list(filter(self._answers_all, styles))

    def _answers_all(self, style: Code) -> bool:
        return all(top_name(problem.local_name) in style for problem in self.problems)

    def for_each_file(self) -> list["Maker"]:
        """Return a maker for each file of a project. Any other assignment has only this one."""
        makers = []
        for path in self._plan.project:
            makers.append(copy.copy(self))
            makers[-1]._work_in(path)
        return makers or [self]

    def can_make(self, kind: str) -> bool:
        """Return whether this file has a problem that can show the fault of this kind of work."""
        if kind == "nearly-right":
            return bool(self._wrong_programs) or any(problem.mistakes for problem in self.problems)
        has_function = any(problem.kind == "function" for problem in self.problems)
        return kind not in _FAULTY_BODIES or has_function or self._is_program

    def project(self, text: str, kind: str, rng: random.Random) -> Files:
        """Return a project in which this maker's file is `text`. The others are right, unless the work is blank."""
        project = self._plan.project
        if kind == "unreadable":
            return {"project.zip": text.encode()}
        if kind == "blank":
            return {path: file["blank"] for path, file in project.items()}
        files = {path: self.assignment.reference[path] for path in project} | {self.path: text.encode()}
        if self.assignment.questions:
            files[WRITTEN_ANSWERS] = self._with_written_answers("", kind, ".py", rng).encode()
        return files

    def submission(self, kind: str, suffix: str, heading: str, rng: random.Random) -> str:
        """Return the text of a script or notebook with this kind of work, in a style drawn at random."""
        if kind == "blank":
            return self._blanks[suffix]
        if kind == "unreadable":
            return self._blanks[suffix][:_UNREADABLE_LENGTH]
        code = self.with_faults(rng.choice(self.styles), kind, rng)
        return self.file(code, kind, suffix, heading, rng)

    def with_faults(self, code: Code, kind: str, rng: random.Random) -> Code:
        """Return right code with the mistakes and the broken functions that this kind of work has."""
        if kind == "right":
            return code
        if self._is_program and kind in _FAULTY_BODIES and not self._functions_to_break(kind, rng):
            return _split(f"def main():\n    {_FAULTY_BODIES[kind]}\n\n\nmain()\n")
        if self._wrong_programs and kind == "nearly-right":
            return _split(rng.choice(self._wrong_programs))
        if kind == "nearly-right" and not any(problem.mistakes for problem in self.problems):
            return self._with_slip(code, rng)
        fewest = 1 if kind == "nearly-right" else 0
        for problem in self.problems_to_get_wrong(rng.randint(fewest, MAX_MISTAKES), rng):
            # The first mistakes that an author thinks of tend to be the common ones.
            weights = [1 / rank for rank in range(1, len(problem.mistakes) + 1)]
            (mistake,) = rng.choices(list(problem.mistakes), weights)
            code = self.with_mistake(code, problem, mistake)
        for name in self._functions_to_break(kind, rng):
            header = f"def {name}({_parameters(self.styles[0][name])}):"
            code = code | {name: f"{header}\n    {_FAULTY_BODIES[kind]}"}
        return code

    def _with_slip(self, code: Code, rng: random.Random) -> Code:
        """Return the code with one small change to one answer, in place of a mistake that nobody has declared."""
        names = sorted({top_name(problem.local_name) for problem in self.problems})
        slips = [{name: mutant.source} for name in names for mutant in mutants_of(code[name].encode())]
        return code | rng.choice(slips or [{}])

    def problems_to_get_wrong(self, count: int, rng: random.Random) -> list[Problem]:
        """Draw up to `count` of the problems that have a declared mistake."""
        candidates = [problem for problem in self.problems if problem.mistakes]
        return rng.sample(candidates, min(count, len(candidates)))

    def with_mistake(self, code: Code, problem: Problem, mistake: str) -> Code:
        """Return the code with one declared mistake in place of its answer to `problem`."""
        name = top_name(problem.local_name)
        with blame(self.assignment, problem.where):
            return code | {name: with_mistake(problem, mistake, code[name], code.values())}

    def blend(self, style_number: int, rng: random.Random) -> Code:
        """Return right code in one style, with answers from the others, so that few students are alike throughout."""
        imports = self._all_imports()
        style = self.styles[style_number % len(self.styles)]
        code = imports | {name: text for name, text in style.items() if text not in imports}
        for problem in reversed(self.problems):
            if problem.local_name not in code:  # It is a method.
                continue
            # Styles pass different kinds of value between their answers, so one that is used must stay.
            is_used = any(problem.local_name in _names_used(text) for text in code.values())
            options = self._standalone_answers(problem.local_name)
            if options and not is_used:
                code[problem.local_name] = rng.choice(options)
        return code

    def file(self, code: Code, kind: str, suffix: str, heading: str, rng: random.Random) -> str:
        """Return the text of a script or notebook that holds this code and some written answers."""
        text = heading + "\n\n\n".join(code.values()) + "\n"
        if suffix == ".ipynb":
            text = code_in_notebook(self._blanks[suffix], text, first_cell=_LEFTOVERS)
        if kind == "syntax-error":
            text = text.replace(_LINE_TO_BREAK, _LINE_TO_BREAK.removesuffix(")"))
        if self._plan.project:
            return text
        return self._with_written_answers(text, kind, suffix, rng)

    def _with_written_answers(self, text: str, kind: str, suffix: str, rng: random.Random) -> str:
        if kind == "unfinished":
            return text
        for question in self.assignment.questions:
            answer = question.model_answer.strip()
            if kind != "right" and rng.random() >= 0.5:
                answer = answer.split(". ")[0]
            if suffix == ".ipynb":
                text = answer_in_notebook(text, question.name, answer)
            else:
                text = answer_in_script(text, question.name, answer)
        return text

    def _functions_to_break(self, kind: str, rng: random.Random) -> list[str]:
        """Choose the functions whose bodies this kind of work has not written properly."""
        functions = [p.local_name for p in self.problems if p.kind == "function"]
        if kind not in _FAULTY_BODIES or not functions:
            return []
        if kind == "looping":
            return functions[-1:]
        if kind == "unfinished":
            return functions[len(functions) * 2 // 3 :]
        return [rng.choice(functions)]

    def _all_imports(self) -> Code:
        """Return the imports of every style, with those from `__future__` first as Python requires."""
        imports = [text for style in self.styles for text in style.values() if _is_import(text)]
        imports.sort(key=lambda text: "__future__" not in text)
        return {text: text for text in imports}

    def _standalone_answers(self, name: str) -> list[str]:
        """Return the answers to a problem that need nothing of their own style but its imports."""
        answers = []
        for style in self.styles:
            answer = _without_annotations(style[name])
            if not _names_used(answer) & style.keys():
                answers.append(answer)
        return answers


def disguised(code: Code) -> Code:
    """Return the code as someone who copies it would hand it in: with other local names and no comments."""
    copied = {}
    for name, text in code.items():
        tree = ast.parse(text)
        for node in tree.body:
            if isinstance(node, ast.FunctionDef):
                _rename_locals(node)
        copied[name] = ast.unparse(tree)
    return copied


def _rename_locals(function: ast.FunctionDef) -> None:
    """Give new names to a function's local variables, in place."""
    assigned, fixed = set(), set(dir(builtins))
    for node in ast.walk(function):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            assigned.add(node.id)
        elif isinstance(node, ast.arg):
            fixed.add(node.arg)
        elif isinstance(node, ast.Global | ast.Nonlocal):
            fixed.update(node.names)
    renamed = {name: f"my_{name.lower()}{index}" for index, name in enumerate(sorted(assigned - fixed))}
    for node in ast.walk(function):
        if isinstance(node, ast.Name):
            node.id = renamed.get(node.id, node.id)


def _split(source: str) -> Code:
    """Cut a module into its top-level statements, each with the comments above it. Its docstring is dropped."""
    lines = source.splitlines()
    code: Code = {}
    start = 0
    for node in ast.parse(source).body:
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if not is_docstring:
            name = min(bound_names(node), default="")
            if not name or name in code:
                name = f"line {node.lineno}"
            code[name] = "\n".join(lines[start : node.end_lineno]).strip()
        start = node.end_lineno or start
    return code


def _parameters(definition: str) -> str:
    """Return the parameter list of a function, without annotations."""
    function = ast.parse(_without_annotations(definition)).body[-1]
    if isinstance(function, ast.FunctionDef):
        return ast.unparse(function.args)
    return "*args"


@cache
def _is_import(text: str) -> bool:
    return all(isinstance(node, ast.Import | ast.ImportFrom) for node in ast.parse(text).body)


@cache
def _without_annotations(text: str) -> str:
    """Return code without its functions' annotations, which may name types that only its own style has."""
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef):
            node.returns = None
    return ast.unparse(tree)


@cache
def _names_used(text: str) -> set[str]:
    return names_in(ast.parse(text))


# Filling in a blank script or notebook as a student would.


def answer_in_script(script: str, name: str, text: str) -> str:
    """Type a written answer into the script. If the script lacks the question, add the answer at its end."""
    answer = f'\n{name} = r"""\n{text}\n"""'
    blank = f'\n{name} = r"""\n{PLACEHOLDER}\n"""'
    if blank in script:
        return script.replace(blank, answer)
    return f"{script}\n{answer}\n"


def answer_in_notebook(notebook: str, name: str, text: str) -> str:
    """Type a written answer into its cell."""
    document = json.loads(notebook)
    for cell in document["cells"]:
        if "".join(cell["source"]) == answer_cell(name):
            cell["source"] = answer_cell(name, text)
    return json.dumps(document, indent=1)


def code_in_notebook(notebook: str, script: str, first_cell: str = "") -> str:
    """Move a script's code into the notebook. Each answer replaces its stub, with its helpers above it."""
    document = json.loads(notebook)
    cells = {cell["id"]: cell for cell in document["cells"]}
    lines = re.split(r"\r?\n", script)
    statements = ast.parse(script).body
    moved = 0  # how many lines of the script are in the notebook so far
    last_filled = cells["imports"]
    filled = set()
    for node in statements:
        for key in {f"stub-{name}" for name in bound_names(node)} & cells.keys():
            code = "\n".join(lines[moved : node.end_lineno]).strip()
            if key in filled:
                code = f"{cells[key]['source']}\n{code}"
            last_filled = cells[key]
            last_filled["source"] = code
            filled.add(key)
            moved = node.end_lineno or moved
    for node in statements:
        if node.lineno > moved:
            # A helper below the last answer must be defined before the checks above it run.
            cell = cells["imports"] if isinstance(node, ast.FunctionDef) else last_filled
            code = "\n".join(lines[moved : node.end_lineno]).strip()
            cell["source"] = "".join(cell["source"]) + f"\n\n\n{code}"
            moved = node.end_lineno or moved
    if first_cell:
        document["cells"].insert(0, code_cell("leftovers", first_cell))
    return json.dumps(document, indent=1)


def code_cell(key: str, code: str) -> JsonObject:
    """Return a code cell that has not been run."""
    return {
        "cell_type": "code",
        "id": key,
        "metadata": {},
        "outputs": [],
        "execution_count": None,
        "source": code,
    }
