"""Works out what students get of the reference: signatures and docstrings, imports, constants and given code."""

import ast
import importlib.util
from itertools import groupby
from pathlib import Path

from grader.author.course import Assignment
from grader.author.regions import SolutionRegions, unwritten
from grader.engine.plan import SINGLE_REFERENCE, Plan
from grader.errors import AuthorError
from grader.loader.classes import member_name
from grader.loader.given import is_given
from grader.loader.names import names_of
from grader.loader.statements import first_line

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
_Definition = FunctionNode | ast.ClassDef


class Stubs:
    """The parts of one file that go into a hand-out. `of` has the stub of each graded top-level name."""

    def __init__(self, assignment: Assignment, plan: Plan, path: str = SINGLE_REFERENCE) -> None:
        source = importlib.util.decode_source(assignment.reference[path])
        problems = [p for p in plan.problems if p.file == path and not p.traits.is_program]
        self._path = path
        self._lines = source.split("\n")
        self._where = f"solutions/{assignment.name}/{'reference/' if assignment.is_project else ''}{path}"
        self._regions = SolutionRegions(self._lines, self._where)
        self._body = ast.parse(source).body
        self._graded = {problem.local_name for problem in problems}
        self._given = [node for node in self._body if is_given(node, self._lines)]
        # Both are by top-level name, so a class stands for its graded methods.
        self._answers: dict[str, ast.stmt] = {}
        self.of: dict[str, str] = {}
        for problem in problems:
            name = top_name(problem.local_name)
            if result_file := problem.details.get("result_file"):
                self.of[name] = (
                    f"# Save {result_file} in this folder. The check and submit take it from there."
                )
                continue
            self._answers[name] = self._answer(name)
            self.of[name] = self._stub(self._answers[name], name)
        self._kept = self._statements_to_keep(_staff_modules(assignment, plan))
        self._require_no_region_in_given_code()
        self._require_given_code_to_run()
        self._require_classes_to_be_given(plan)

    def preamble(self) -> str:
        """Return what goes above the first stub: imports, constants, and the given code that needs no answer."""
        return self._joined([node for node in self._kept if not self._answers_needed(node)])

    def kept(self) -> dict[int, str]:
        """Return the text of each statement that students get apart from the stubs, by the number of its line."""
        texts: dict[int, list[str]] = {}
        for node in self._kept:
            texts.setdefault(node.lineno, []).extend(self._lines_of(node))
        return {line: "\n".join(text) for line, text in texts.items()}

    def given_below(self, name: str, above: set[str]) -> str:
        """Return the given code that can first run once `name` is defined, after the answers `above`."""
        return self._joined([node for node in self._kept if self._answers_needed(node) - above == {name}])

    def given(self) -> str:
        """Return all that the loader needs to put given code back and to know an untouched region, or else ""."""
        partly_given = {
            node: self.of[name]
            for name, node in self._answers.items()
            if self._given_members(node) or self._regions.inside(node)
        }
        if not (self._given or partly_given):
            return ""
        lines = []
        for node in self._body:
            if node in partly_given:
                lines.append(partly_given[node])
            elif node in self._kept:
                lines += self._lines_of(node)
        return "\n".join(lines) + "\n"

    def whole_file(self, comments: dict[str, str]) -> str:
        """Return all that students get, in the file's own order. `comments` has the one to put above each stub."""
        answers = {node: name for name, node in self._answers.items()}
        parts = []
        if ast.get_docstring(ast.Module(self._body, [])):
            parts.append(source_of(self._body[0], self._lines))
        handed_out = [node for node in self._body if node in answers or node in self._kept]
        for are_answers, nodes in groupby(handed_out, key=lambda node: node in answers):
            if not are_answers:
                parts.append(self._joined(list(nodes)))
                continue
            for node in nodes:  # One statement may set several variables.
                parts += [
                    f"{comments[name]}\n{self.of[name]}" for name in self.of if self._answers[name] is node
                ]
        return "\n\n\n".join(parts)

    def kept_back(self) -> set[str]:
        """Return the top-level names that students do not get."""
        handed_out = {name for node in self._kept for name in names_of(node).binds} | self.of.keys()
        return {name for node in self._body for name in names_of(node).binds} - handed_out

    def left_out(self) -> list[str]:
        """Return the public functions, classes, methods and variables that are neither given nor graded."""
        names = set()
        for node in self._body:
            if node not in self._kept and not isinstance(node, ast.For):
                names |= bound_names(node)
        for name, node in self._answers.items():
            if name not in self._graded and isinstance(node, ast.ClassDef):
                names |= self._members_not_given(node)
        left_out = sorted(filter(_is_public, names - self._graded - self.of.keys()))
        if self._path != SINGLE_REFERENCE and any(map(_is_main_block, set(self._body) - set(self._kept))):
            left_out.append(f"the __main__ block of {self._path}")
        return left_out

    # Which statements students get

    def _answer(self, name: str) -> ast.stmt:
        """Return the last top-level statement that defines a graded name."""
        nodes = [node for node in self._body if name in bound_names(node)]
        if not nodes:
            for node in self._body:
                if name in names_of(node).binds:
                    raise self._fault(
                        node, f"{name} is graded, so it needs a def or an = of its own at the top level"
                    )
            raise AuthorError(f"{self._where} does not define {name} at its top level.")
        for node in nodes:
            if node in self._given:
                raise self._fault(node, f"{name} is graded, so it cannot be given too")
        return nodes[-1]

    def _statements_to_keep(self, staff_modules: set[str]) -> list[ast.stmt]:
        """Return the given code, the imports, the UPPER_CASE constants, and the aliases that signatures use."""
        needed = {name for stub in self.of.values() for name in _signature_names(ast.parse(stub))}
        kept = []
        for node in reversed(self._body):  # From the end, since a kept assignment needs those above it.
            if self._regions.covers(node):
                continue
            if (
                node in self._given
                or _is_public_import(node, staff_modules)
                or self._is_helper_to_fill_in(node)
            ):
                kept.append(node)
            elif self._is_public_assignment(node, needed):
                kept.append(node)
                needed |= {name.id for name in ast.walk(node) if isinstance(name, ast.Name)}
        return kept[::-1]

    def _is_helper_to_fill_in(self, node: ast.stmt) -> bool:
        """Return whether a definition has regions, and is graded only through the problems that use it."""
        return isinstance(node, _Definition) and node.name not in self.of and bool(self._regions.inside(node))

    def _is_public_assignment(self, node: ast.stmt, needed: set[str]) -> bool:
        names = bound_names(node)
        if not isinstance(node, ast.Assign | ast.AnnAssign) or names & self.of.keys():
            return False
        is_constant = any(name.isupper() and not name.startswith("_") for name in names)
        return bool(names & needed) or (
            is_constant and not self._lines[node.lineno - 1].endswith("# private")
        )

    def _given_members(self, node: ast.stmt) -> list[ast.stmt]:
        if not isinstance(node, ast.ClassDef):
            return []
        return [member for member in node.body if is_given(member, self._lines)]

    def _members_not_given(self, node: ast.ClassDef) -> set[str]:
        handed_out = [*self._given_members(node), *_fields(node)]
        handed_out += filter(self._regions.inside, node.body)
        names = [member_name(member) for member in node.body if member not in handed_out]
        return {f"{node.name}.{name}" for name in names if name}

    def _answers_needed(self, node: ast.stmt) -> set[str]:
        """Return the answers that must exist before a given statement can run."""
        if node not in self._given:
            return set()
        needed = set(names_of(node).reads_now)
        for earlier in reversed(self._given[: self._given.index(node)]):
            names = names_of(earlier)
            if names.binds & needed:
                needed |= names.reads
        return needed & self.of.keys()

    # What the author must fix

    def _require_no_region_in_given_code(self) -> None:
        for node in ast.walk(ast.Module(self._body, [])):
            if not (isinstance(node, ast.stmt) and is_given(node, self._lines)):
                continue
            if self._regions.covers(node) or self._regions.inside(node):
                raise self._fault(node, "code with a solution region cannot be `# given` too")

    def _require_given_code_to_run(self) -> None:
        """Raise AuthorError if given code uses a name of the reference that students do not get."""
        kept_back = self.kept_back()
        members = [member for node in self._answers.values() for member in self._given_members(node)]
        reads = {node: names_of(node).reads for node in [*self._given, *members]}
        for node in filter(self._regions.inside, [*self._kept, *self._answers.values()]):
            handed_out_as = ast.parse(self._stub(node, min(bound_names(node))))
            reads[node] = names_of(handed_out_as.body[0]).reads
        for node, names in reads.items():
            if missing := names & kept_back:
                cause = f"this given code uses {min(missing)}, which students do not get: give that too"
                raise self._fault(node, cause)

    def _require_classes_to_be_given(self, plan: Plan) -> None:
        """Raise AuthorError if a problem takes an object of a class that students do not get."""
        classes = {node.name: node for node in self._body if isinstance(node, ast.ClassDef)}
        kept_back = self.kept_back() & classes.keys() if classes else set()
        for problem in plan.problems:
            if missing := kept_back.intersection(problem.details.get("takes", ())):
                name = min(missing)
                raise self._fault(
                    classes[name], f"{problem.name} takes a {name}, so end this line in `# given`"
                )

    def _fault(self, node: ast.stmt, cause: str) -> AuthorError:
        return AuthorError(f"{self._where}, line {node.lineno}: {cause}.")

    # The text of statements and stubs

    def _joined(self, nodes: list[ast.stmt]) -> str:
        """Return the text of these statements, with blank lines around definitions and where the author had one."""
        lines: list[str] = []
        previous = None
        for node in nodes:
            if previous and (isinstance(previous, _Definition) or isinstance(node, _Definition)):
                lines += ["", ""]
            elif previous and not self._lines[first_line(node) - 2].strip():
                lines.append("")
            lines += self._lines_of(node)
            previous = node
        return "\n".join(lines)

    def _lines_of(self, node: ast.stmt) -> list[str]:
        """Return a statement's lines with their comments, but never another statement, which may be an answer."""
        if self._regions.inside(node):
            return self._regions.blanked(node, min(bound_names(node), default="this")).split("\n")
        first, last = first_line(node), node.end_lineno or node.lineno
        others = (other for other in self._body if other is not node)
        if not any(other.lineno <= last and first <= (other.end_lineno or 0) for other in others):
            return self._lines[first - 1 : last]
        lines = source_of(node, self._lines).split("\n")
        if node in self._given:
            lines[0] += "  # given"
        return lines

    def _stub(self, node: ast.stmt, name: str) -> str:
        if isinstance(node, ast.ClassDef) and name in self._answers:
            return self._class_stub(node)
        if self._regions.inside(node):
            return self._regions.blanked(node, name)
        if isinstance(node, FunctionNode):
            return self._function_stub(node, name)
        return f"{name} = ..."

    def _function_stub(self, node: FunctionNode, name: str) -> str:
        indent = " " * (node.col_offset + 4)
        return f"{self._header(node)}\n{indent}{unwritten(name)}"

    def _class_stub(self, node: ast.ClassDef) -> str:
        plain = [f for f in _fields(node) if not (self._regions.covers(f) or self._regions.inside(f))]
        fields = [" " * f.col_offset + ast.unparse(f) for f in plain if not is_given(f, self._lines)]
        parts = ["\n".join(fields), *(self._member_stub(node.name, member) for member in node.body)]
        body = "\n\n".join(filter(None, parts)) or " " * node.body[0].col_offset + "..."
        return f"{self._header(node)}\n\n{body}"

    def _member_stub(self, owner: str, member: ast.stmt) -> str:
        """Return what students get of one statement in a class: all of it, a stub, or nothing."""
        name = f"{owner}.{member_name(member)}"
        if is_given(member, self._lines):
            if name in self._graded:
                raise self._fault(member, f"{name} is graded, so it cannot be given too")
            lines = self._lines[first_line(member) - 1 : member.end_lineno]
            return "\n".join(line.expandtabs(4) for line in lines)
        if self._regions.inside(member):
            return self._regions.blanked(member, name)
        is_to_be_written = name in self._graded or (owner in self._graded and _is_public(name))
        if isinstance(member, FunctionNode) and is_to_be_written:
            return self._function_stub(member, name)
        return ""

    def _header(self, node: FunctionNode | ast.ClassDef) -> str:
        """Return a definition from its decorators to the end of its docstring, as the author laid it out."""
        body = node.body[0]
        body_line = first_line(body)
        before_body = self._lines[body_line - 1].encode()[: body.col_offset].decode()
        lines = [*self._lines[first_line(node) - 1 : body_line - 1], before_body]
        while lines[-1].strip()[:1] in ("", "#"):  # A comment below the signature is part of the answer.
            lines.pop()
        if ast.get_docstring(node) is not None:
            lines.append(" " * (node.col_offset + 4) + source_of(body, self._lines))
        return "\n".join(line.rstrip().expandtabs(4) for line in lines)


def top_name(problem: str) -> str:
    """Return the top-level name that holds a problem's answer: for a method, that of its class."""
    return problem.partition(".")[0]


def bound_names(node: ast.stmt) -> set[str]:
    """Return the names that a definition, an assignment or a loop's target binds. Imports do not count."""
    if isinstance(node, _Definition):
        return {node.name}
    if isinstance(node, ast.Assign | ast.Delete):
        targets = node.targets
    elif isinstance(node, ast.AnnAssign | ast.AugAssign | ast.For):
        targets = [node.target]
    else:
        return set()
    return {name.id for target in targets for name in ast.walk(target) if isinstance(name, ast.Name)}


def source_of(node: ast.stmt | ast.expr, lines: list[str]) -> str:
    """Return a node's source. `ast.get_source_segment` would split the whole file again at every call."""
    # The columns of a node count bytes.
    own = [line.encode() for line in lines[node.lineno - 1 : node.end_lineno]]
    own[-1] = own[-1][: node.end_col_offset]
    return b"\n".join(own)[node.col_offset :].decode(errors="replace")


def _staff_modules(assignment: Assignment, plan: Plan) -> set[str]:
    """Return the names of the modules beside the reference that students are not supplied with."""
    supplied = {Path(Path(name).parts[0]).stem for name in [*plan.supplied, *assignment.reference]}
    return {path.stem for path in assignment.folder.iterdir()} - supplied


def _is_public_import(node: ast.stmt, staff_modules: set[str]) -> bool:
    """Return whether a statement is an import that names none of the staff's own modules."""
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return False
    return not any(module.partition(".")[0] in staff_modules for module in names_of(node).imports)


def _is_main_block(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"


def _is_public(name: str) -> bool:
    """Return whether a name has no leading underscore, or is a special method such as `Stack.__len__`."""
    owner, _, last = name.rpartition(".")
    return not last.startswith("_") or (bool(owner) and last.endswith("__"))


def _fields(node: ast.ClassDef) -> list[ast.stmt]:
    """Return the fields of a dataclass, or of any other class with a decorator."""
    if not node.decorator_list:
        return []
    return [field for field in node.body if isinstance(field, ast.AnnAssign)]


def _signature_names(stub: ast.AST) -> set[str]:
    """Return the names that a stub reads outside the bodies of its functions."""
    in_bodies: set[ast.AST] = set()
    for function in ast.walk(stub):
        if isinstance(function, FunctionNode):
            in_bodies.update(node for statement in function.body for node in ast.walk(statement))
    return {node.id for node in ast.walk(stub) if isinstance(node, ast.Name) and node not in in_bodies}
