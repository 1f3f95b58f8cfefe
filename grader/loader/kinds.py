"""Lists the kinds of problem, and how the loader and the engine treat each. A plan stores the name of a kind."""

from typing import Any

from grader.loader.classes import getter

Namespace = dict[str, Any]  # the globals of a student's file


class Kind:
    """A kind of problem. By default its answer is something that the student defines and the grader calls."""

    is_value = False  # the answer is read after the file has run, so no public case may show it
    has_parameters = False  # each case gives the arguments of a call
    makes_objects = False  # what a call returns stays in the sandbox, for a property to examine
    can_be_stood_in_for = False  # the reference may take its place when a later problem uses it
    is_guessable = False  # a second try of any kind would be a second guess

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


class Choice(Variable):
    is_guessable = True


KINDS: dict[str, Kind] = {
    "function": Function(),
    "method": Method(),
    "class": Class(),
    "variable": Variable(),
    "choice": Choice(),
    "notebook": Kind(),  # tests at a place in an imported notebook
}
