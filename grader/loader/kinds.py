"""Lists the kinds of problem, and how the loader and the engine treat each. A plan stores the name of a kind."""

from typing import TYPE_CHECKING, Any

from grader.loader.classes import getter
from grader.loader.definitions import definitions_of
from grader.loader.statements import Statement

if TYPE_CHECKING:
    from grader.loader.code_file import CodeFile

Namespace = dict[str, Any]  # the globals of a student's file


class Kind:
    """A kind of problem. By default its answer is something that the student defines and the grader calls."""

    is_value = False  # the answer is read after the file has run, so no public case may show it
    has_parameters = False  # each case gives the arguments of a call
    makes_objects = False  # what a call returns stays in the sandbox, for a property to examine
    can_be_stood_in_for = False  # the reference may take its place when a later problem uses it
    is_guessable = False  # a second try of any kind would be a second guess

    def attempts(self, name: str, file: "CodeFile") -> list[Statement]:
        """Return the statements that answer the problem, in order. The last one is graded."""
        return definitions_of(name, _own_assignments(name, file), file.assignments, file.misfits)

    def find(self, name: str, namespace: Namespace) -> Any:
        """Return the answer, once its file has run. Raise KeyError if there is none."""
        return namespace[name]


class Function(Kind):
    has_parameters = True
    can_be_stood_in_for = True


class Method(Function):
    """A method, which is graded under the name `Class.method`. `classes` puts that name in the namespace."""

    def find(self, name: str, namespace: Namespace) -> Any:
        class_name, _, method_name = name.partition(".")
        method = namespace.get(name) or getattr(namespace[class_name], method_name, None)
        if method is None:
            raise KeyError(name)
        return getter(method)


class Class(Kind):
    makes_objects = True


class Variable(Kind):
    is_value = True
    can_be_stood_in_for = True

    def attempts(self, name: str, file: "CodeFile") -> list[Statement]:
        return _own_assignments(name, file)


class Choice(Variable):
    is_guessable = True


def _own_assignments(name: str, file: "CodeFile") -> list[Statement]:
    """Return the statements that bind a name, without stubs and without changed copies of given code."""
    assignments = file.assignments.get(name, [])
    return [s for s in assignments if (s.error or not s.is_stub) and not s.is_superseded]


KINDS: dict[str, Kind] = {
    "function": Function(),
    "method": Method(),
    "class": Class(),
    "variable": Variable(),
    "choice": Choice(),
    "notebook": Kind(),  # tests at a place in an imported notebook
}
