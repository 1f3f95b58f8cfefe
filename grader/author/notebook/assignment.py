"""Turns solutions/NAME/NAME.ipynb into the files of an assignment, in a private folder, and names cells in errors."""

import contextlib
import re
import secrets
from collections.abc import Iterator
from pathlib import Path

from pydantic import Field

from grader.author.checks import load_checks
from grader.author.course import Assignment, Course
from grader.author.importing import Workspace
from grader.author.notebook import beside
from grader.author.notebook.cells import Cell, read_notebook
from grader.author.notebook.code import NotebookCode
from grader.author.notebook.giveaways import is_rounding_of, long_numbers
from grader.author.notebook.layout import Layout, split_at_headings
from grader.author.notebook.questions import read_question
from grader.author.notebook.statements import DECLARES, graded_variables
from grader.author.release.outline import Block
from grader.author.stubs import Stubs
from grader.core.files import atomic_write
from grader.core.result import Files
from grader.core.settings import SETTINGS_FORMAT, PositiveFloat, Settings, WrittenSettings, read_yaml
from grader.core.text import read_text
from grader.engine.plan import Plan, digest
from grader.errors import UsageError
from grader.sandbox.host.libraries import package_name

# What `verify` draws from until there is a secret. Nothing is ever graded or released with it.
_TRIAL_SEED = "a seed for trying an assignment out"
_REPLACED_FILES = ("checks.py", "checks", "written.yaml", "handout.md")
_NEW_SETTINGS = f"""\
# The title, the points and the packages come from the notebook. Other settings, such as `late`, go here.
format: {SETTINGS_FORMAT}
"""
_SEED_LINES = "# The seed determines the hidden inputs. Keep it secret, and do not lose it.\nseed: {}\n"
_MISSING_FILE = " Keep the file beside the notebook, and list it under `supplied` in assignment.yaml."


class _OptionalSettings(Settings):
    """The content of a notebook's assignment.yaml, in which no key is required."""

    title: str = ""
    seed: str = Field(default="", min_length=8)
    points: PositiveFloat = 0


class NotebookAssignment(Assignment):
    """An assignment whose `folder` is a private one, with the files that its notebook stands for."""

    def __init__(self, course: Course, name: str, paths: list[Path]) -> None:
        """Read the notebook. `paths` has its one file, or the two that jupytext keeps as a pair."""
        self._home = paths[0].parent
        self._cells = _read_pair(paths)
        self._code = NotebookCode(self._cells)
        self._pictures: Files = {}
        questions = self._read_texts()
        self._question_names = {number: question.name for number, question in questions.items()}
        stated = _OptionalSettings()
        if (self._home / "assignment.yaml").exists():
            stated = read_yaml(self._home / "assignment.yaml", _OptionalSettings)
        self._seed_is_saved = bool(stated.seed)
        super().__init__(course, name, stated, list(questions.values()))
        self.settings = self._completed(stated)
        self._private = Workspace(set())
        self._files = self._gather_files()
        for path, content in self._files.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_bytes(content)

    @property
    def folder(self) -> Path:
        return self._private.path / self.name

    # Reading

    def _read_texts(self) -> dict[int, WrittenSettings]:
        """Return the written questions by the numbers of their cells, and collect the pictures that students see."""
        questions: dict[int, WrittenSettings] = {}
        taken = {name for statement in self._code.code for name in statement.names.binds}
        for cell in [cell for cell in self._cells if cell.role == "text"]:
            question = read_question(cell)
            if not question:
                cell.text = beside.with_pictures(cell.text, cell, self._home, self._pictures)
                continue
            if question.name in taken:
                raise cell.fault(f"the name {question.name} is taken: give this question another")
            taken.add(question.name)
            question.question = beside.with_pictures(question.question, cell, self._home, self._pictures)
            questions[cell.number] = question
        return questions

    def _completed(self, stated: Settings) -> Settings:
        """Return the settings, with what the notebook says wherever assignment.yaml is silent."""
        texts = [c.text for c in self._cells if c.role == "text" and c.number not in self._question_names]
        headings = [heading for text in texts for _, heading, _ in split_at_headings(text) if heading]
        listed = {package_name(package).lower() for package in stated.packages}
        packages = [name for name in beside.packages(self._code, self._home) if name.lower() not in listed]
        read = beside.files_read(self._code)
        data = beside.existing(self.course.root, [path for path in read if path.startswith("datasets/")])
        own = {
            *beside.existing(self._home, read - data.keys()),
            *beside.given_modules(self._code, self._home),
        }
        own -= {f"{self.name}.ipynb", f"{self.name}.py", "assignment.yaml"}
        return stated.model_copy(
            update={
                "title": stated.title or [*headings, self.name][0],
                "seed": stated.seed or _TRIAL_SEED,
                "packages": stated.packages + packages,
                "supplied": sorted({*stated.supplied, *own, *self._pictures}),
                "datasets": sorted({*stated.datasets, *(path.removeprefix("datasets/") for path in data)}),
            }
        )

    def _gather_files(self) -> Files:
        """Return the files of the private folder: the reference, the checks, and what they use."""
        home = self._home
        for name in _REPLACED_FILES:
            if (home / name).exists():
                raise UsageError(f"{home / name} would be ignored. Move what it holds into the notebook.")
        modules = [
            path.relative_to(home).as_posix()
            for path in [*home.glob("*.py"), *home.glob("alternatives/*.py")]
        ]
        hidden = [s for s in self._code.statements if s.is_check or (s.in_reference and not s.in_answer)]
        named = beside.files_named(self._code, [statement for statement in hidden if not statement.is_given])
        paths = {*modules, *named, *self.settings.supplied} - {f"{self.name}.ipynb", f"{self.name}.py"}
        sources = {"reference.py": self._code.reference_source(), "checks.py": self._code.checks_source()}
        return (
            beside.existing(home, paths) | self._pictures | {n: text.encode() for n, text in sources.items()}
        )

    # What the rest of `author` asks

    def working_files(self) -> Files:
        """Return the data beside the notebook, which it reads by the paths that they have in Jupyter."""
        data = {path: content for path, content in self._files.items() if not path.endswith(".py")}
        if any(path.startswith("datasets/") for path in data):  # That folder then hides the course's.
            return self.datasets | data
        return data

    def _file_digests(self) -> dict[str, str]:
        """Leave out the text and the saved outputs, so that running the notebook again causes no regrade."""
        digests = {path: digest(content) for path, content in sorted((self._files | self.datasets).items())}
        return digests | {"the questions": digest([question.model_dump() for question in self.questions])}

    def _layout(self, plan: Plan) -> Layout:
        stubs = Stubs(self, plan)
        return Layout(self._cells, self._question_names, self._code, stubs, plan)

    def outline(self, plan: Plan) -> list[Block]:
        return self._layout(plan).blocks

    @property
    def has_text(self) -> bool:
        return True

    def withheld(self, plan: Plan) -> list[str]:
        return self._layout(plan).warnings + list(self._values_shown(plan))

    def _values_shown(self, plan: Plan) -> Iterator[str]:
        """Yield a warning for each text or demonstration that has the value of a graded variable."""
        variables = [problem.name for problem in plan.problems if problem.kind == "variable"]
        numbers = [(place, number) for place, text in self.shown_cells() for number in long_numbers(text)]
        if not (variables and numbers):
            return
        answers = load_checks(self).answers
        for place, number in dict.fromkeys(numbers):
            for name in variables:
                if is_rounding_of(number, answers[name]):
                    yield f"{place}: students get this cell, and its {number} is the value of {name}."

    def shown_cells(self) -> Iterator[tuple[str, str]]:
        for cell in self._cells:
            if cell.role == "text":
                is_shown = not cell.is_hidden and cell.number not in self._question_names
            else:
                is_shown = self._code.is_demonstration(cell) and not self._code.is_setup(cell)
            if is_shown:
                yield cell.place(), cell.text

    def place_of(self, problem: str) -> str | None:
        """Return the line of the first check that names a problem."""
        for check in self._code.checks:
            names = check.names.mentions | graded_variables([check])
            if names.issuperset(problem.split(".")) and names & DECLARES:
                return check.cell.place(check.node.lineno)
        return None

    def in_own_terms(self, message: str) -> str:
        """Replace each place in the private folder by the cell and the line that it comes from."""

        def place(found: re.Match[str]) -> str:
            if not found["line"]:
                return self._cells[0].file
            cell, line = self._code.origins[min(int(found["line"]), len(self._code.origins)) - 1]
            return cell.place(line)

        home = f"solutions/{self.name}"
        message = message.replace(str(self.folder), home)
        if "FileNotFoundError" in message and _MISSING_FILE not in message:
            message += _MISSING_FILE
        message = re.sub(
            rf"({re.escape(home)}/)?\b(reference|checks)\.py\b(,? line (?P<line>\d+))?", place, message
        )
        return message.replace(f", for {self._cells[0].file}, ", ", for the checks in ")

    # The seed

    def require_seed(self) -> None:
        if self.settings.seed == _TRIAL_SEED:
            raise UsageError(
                f"{self.name} has no secret seed yet, so its hidden inputs could be guessed. "
                f"Run `grader release {self.name}`, which writes one to solutions/{self.name}/assignment.yaml."
            )

    @contextlib.contextmanager
    def releasing(self) -> Iterator[list[str]]:
        """Draw a seed if there is none, and save it once the block has shown that the hand-out can be made."""
        if self._seed_is_saved:
            yield []
            return
        path = self._home / "assignment.yaml"
        lines = [f"Wrote a new secret seed to {path}. Keep that file with the notebook."]
        if self.handout.exists():
            lines.append(
                "The seed of the earlier release is gone. If you have graded with it, put it back instead."
            )
        self.settings.seed = secrets.token_hex(16)
        yield lines
        text = read_text(path).rstrip() + "\n" if path.exists() else _NEW_SETTINGS
        with atomic_write(path) as partial:
            without_empty_seed = re.sub(r"(?im)^seed\s*:.*\n", "", text)
            partial.write_text(without_empty_seed + _SEED_LINES.format(self.settings.seed), "utf-8")
            read_yaml(partial, _OptionalSettings)  # A line cannot be added to every form of YAML.
        self._seed_is_saved = True


def _read_pair(paths: list[Path]) -> list[Cell]:
    """Return the cells of the first file. Raise UsageError if a second file has others, since either could be meant."""
    cells, *others = map(read_notebook, paths)
    if all(cell.role == "text" for cell in cells):
        raise UsageError(f"{paths[0]} has no code cell, so it has no answers and no checks.")
    for other in others:
        if [cell.text.split() for cell in other if cell.text] != [
            cell.text.split() for cell in cells if cell.text
        ]:
            raise UsageError(f"{paths[0]} and {paths[1].name} differ. Keep one, or run jupytext --sync.")
    return cells
