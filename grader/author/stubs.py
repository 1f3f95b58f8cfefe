"""What students get of reference.py: signatures and docstrings, imports, constants, and the given code."""

import ast
import tokenize
from pathlib import Path

from grader.core.errors import AuthorError
from grader.engine.plan import Plan
from grader.sandbox.loader.classes import member_name
from grader.sandbox.loader.given import is_given
from grader.sandbox.loader.names import names_of
from grader.sandbox.loader.statements import first_line

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef


class Stubs:
    def __init__(self, reference: Path, plan: Plan) -> None:
        with tokenize.open(reference) as file:
            self._source = file.read()
        self._lines = self._source.split("\n")
        self._body = ast.parse(self._source).body
        staff_only = {path.stem for path in reference.parent.iterdir()}
        self._staff_only = staff_only - {Path(Path(name).parts[0]).stem for name in plan.supplied}
        self._where = f"solutions/{reference.parent.name}/{reference.name}"
        self._graded = {problem.name for problem in plan.problems}
        self._given = [node for node in self._body if is_given(node, self._lines)]
        self.of: dict[str, str] = {}  # by top-level name, so a class holds its methods
        self._nodes: dict[str, ast.stmt] = {}
        for name in (top_name(problem.name) for problem in plan.problems):
            if not (nodes := [node for node in self._body if name in bound_names(node)]):
                raise AuthorError(f"{reference} does not define {name} at its top level.")
            for node in (node for node in nodes if node in self._given):
                raise self._fault(node, f"{name} is graded, so it cannot be given too")
            self._nodes[name], self.of[name] = nodes[-1], self._stub(nodes[-1], name)
        self._kept = self._handed_out()
        self._require_complete()
        there = {name for node in self._kept for name in bound_names(node)} | self.of.keys()
        for problem in plan.problems:
            for name in sorted(set(problem.details.get("takes", ())) - there):
                node = next(node for node in self._body if name in bound_names(node))
                raise self._fault(node, f"{problem.name} takes a {name}, so end this line in `# given`")

    def preamble(self) -> str:
        """The imports, the UPPER_CASE constants, the aliases that signatures use, and most given code."""
        return self._joined([node for node in self._kept if not self._answers_read(node)])

    def given_below(self, name: str, above: set[str]) -> str:
        """The given code that can first run once `name` is defined, after those `above`."""
        needs = {node: self._answers_read(node) for node in self._kept}
        return self._joined([node for node in self._kept if needs[node] - above == {name}])

    def given(self) -> str:
        """All that the loader needs to put given code back; empty if there is none."""
        classes = {node: self.of[name] for name, node in self._nodes.items() if self._given_members(node)}
        if not (self._given or classes):
            return ""
        nodes = [node for node in self._body if node in classes or node in self._kept]
        return "\n".join(classes.get(node) or "\n".join(self._own_lines(node)) for node in nodes) + "\n"

    def left_out(self) -> list[str]:
        """Public functions, classes, methods and variables that are neither given nor graded."""
        names = {name for node in self._body if node not in self._kept for name in _defined(node)}
        for name, node in self._nodes.items():
            if name not in self._graded and isinstance(node, ast.ClassDef):
                members = (m for m in node.body if m not in self._given_members(node) + _fields(node))
                names |= {f"{name}.{own}" for member in members if (own := member_name(member))}
        return sorted(name for name in names - self._graded - self.of.keys() if _is_public(name))

    def _handed_out(self) -> list[ast.stmt]:
        used = {name for stub in self.of.values() for name in _signature_names(ast.parse(stub))}
        kept: list[ast.stmt] = []
        for node in reversed(self._body):
            names = bound_names(node)
            if node in self._given:
                kept.insert(0, node)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                if not any(module.partition(".")[0] in self._staff_only for module in names_of(node).imports):
                    kept.insert(0, node)
            elif isinstance(node, ast.Assign | ast.AnnAssign) and not names & self.of.keys():
                constant = any(name.isupper() and not name.startswith("_") for name in names)
                if constant or names & used:
                    kept.insert(0, node)
                    used |= _read_names(node)
        return kept

    def _require_complete(self) -> None:
        if not self.given():
            return
        there = {name for node in self._kept for name in names_of(node).binds} | self.of.keys()
        absent = {name for node in self._body for name in names_of(node).binds} - there
        members = (member for node in self._nodes.values() for member in self._given_members(node))
        for node in [*self._given, *members]:
            for name in sorted(names_of(node).reads & absent):
                raise self._fault(
                    node, f"this given code uses {name}, which students do not get: give that too"
                )

    def _answers_read(self, node: ast.stmt) -> set[str]:
        """The answers that must exist before this given statement can run."""
        if node not in self._given:
            return set()
        read, earlier = set(names_of(node).reads_now), self._given[: self._given.index(node)]
        for other in reversed(earlier):
            read |= names_of(other).reads if names_of(other).binds & read else set()
        return read & self.of.keys()

    def _given_members(self, node: ast.stmt) -> list[ast.stmt]:
        return [m for m in node.body if is_given(m, self._lines)] if isinstance(node, ast.ClassDef) else []

    def _fault(self, node: ast.stmt, cause: str) -> AuthorError:
        return AuthorError(f"{self._where}, line {node.lineno}: {cause}.")

    def _joined(self, nodes: list[ast.stmt]) -> str:
        lines: list[str] = []
        for before, node in zip([None, *nodes], nodes):
            if before and any(isinstance(one, FunctionNode | ast.ClassDef) for one in (before, node)):
                lines += ["", ""]
            elif before and not self._lines[first_line(node) - 2].strip():
                lines.append("")
            lines += self._own_lines(node)
        return "\n".join(lines)

    def _own_lines(self, node: ast.stmt) -> list[str]:
        """With the comment at their end, but with no other statement that shares one: it may be an answer."""
        first, last = first_line(node), node.end_lineno or node.lineno
        if sum(other.lineno <= last and first <= (other.end_lineno or 0) for other in self._body) > 1:
            head, *rest = self._text(node).split("\n")
            return [head + "  # given" * (node in self._given), *rest]
        return self._lines[first - 1 : last]

    def _text(self, node: ast.stmt) -> str:
        """As `ast.get_source_segment`, which splits the whole file again at every call."""
        lines = [line.encode() for line in self._lines[node.lineno - 1 : node.end_lineno]]
        lines[-1] = lines[-1][: node.end_col_offset]
        return b"\n".join(lines)[node.col_offset :].decode()

    def _stub(self, node: ast.stmt, name: str) -> str:
        if isinstance(node, FunctionNode):
            return self._function(node, name)
        if not isinstance(node, ast.ClassDef):
            return f"{name} = ..."
        methods = []
        for member in node.body:
            own = f"{name}.{member_name(member)}"
            if member in self._given_members(node):
                if own in self._graded:
                    raise self._fault(member, f"{own} is graded, so it cannot be given too")
                lines = self._lines[first_line(member) - 1 : member.end_lineno]
                methods.append("\n".join(line.expandtabs(4) for line in lines))
            elif isinstance(member, FunctionNode) and (
                own in self._graded or name in self._graded and _is_public(own)
            ):
                methods.append(self._function(member, own))
        fields = [" " * f.col_offset + ast.unparse(f) for f in _fields(node) if not is_given(f, self._lines)]
        members = ["\n".join(fields)] * bool(fields) + methods
        return "\n\n".join([self._head(node), *(members or [" " * node.body[0].col_offset + "..."])])

    def _function(self, node: FunctionNode, name: str) -> str:
        indent = " " * (node.col_offset + 4)
        return f'{self._head(node)}\n{indent}raise NotImplementedError("{name} is not written yet")'

    def _head(self, node: FunctionNode | ast.ClassDef) -> str:
        """From the decorators to the end of the docstring, as the author laid them out."""
        body = node.body[0]
        first, start = first_line(node), first_line(body)
        before_body = self._lines[start - 1].encode()[: body.col_offset].decode()
        lines = [*self._lines[first - 1 : start - 1], before_body]
        while lines[-1].strip()[:1] in ("", "#"):  # a comment below the signature is part of the answer
            lines.pop()
        if ast.get_docstring(node) is not None:
            lines.append(" " * (node.col_offset + 4) + self._text(body))
        return "\n".join(line.rstrip().expandtabs(4) for line in lines)


def top_name(problem: str) -> str:
    """Of a method, its class."""
    return problem.partition(".")[0]


def _is_public(name: str) -> bool:
    own = name.rpartition(".")[2]
    return not own.startswith("_") or ("." in name and own.endswith("__"))


def _fields(node: ast.ClassDef) -> list[ast.stmt]:
    return [field for field in node.body if isinstance(field, ast.AnnAssign) and node.decorator_list]


def _defined(node: ast.stmt) -> set[str]:
    return set() if isinstance(node, ast.For) else bound_names(node)


def _signature_names(node: ast.AST) -> set[str]:
    """What a stub reads, outside the bodies of its given methods."""
    bodies = [inner for found in ast.walk(node) if isinstance(found, FunctionNode) for inner in found.body]
    inside = {id(name) for inner in bodies for name in ast.walk(inner)}
    return {name.id for name in ast.walk(node) if isinstance(name, ast.Name) and id(name) not in inside}


def bound_names(node: ast.stmt) -> set[str]:
    if isinstance(node, FunctionNode | ast.ClassDef):
        return {node.name}
    targets = getattr(node, "targets", None) or [getattr(node, "target", ast.Pass())]
    return {name.id for target in targets for name in ast.walk(target) if isinstance(name, ast.Name)}


def _read_names(node: ast.AST) -> set[str]:
    return {name.id for name in ast.walk(node) if isinstance(name, ast.Name)}
