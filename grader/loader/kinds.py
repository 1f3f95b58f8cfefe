"""Lists the kinds of problem, and how the loader and the engine treat each. A plan stores the name of a kind."""

from dataclasses import dataclass
from typing import Any

from grader.loader.classes import getter

Namespace = dict[str, Any]  # the globals of a student's file


@dataclass(frozen=True)
class Kind:
    """A kind of problem. By default its answer is something that the student defines and the grader calls."""

    is_value: bool = False  # the answer is read after the file has run, so no public case may show it
    is_method: bool = False  # it is graded as `Class.method`, a name that `classes` puts in the namespace
    has_parameters: bool = False  # each case gives the arguments of a call
    makes_objects: bool = False  # what a call returns stays in the sandbox, for a property to examine
    can_be_stood_in_for: bool = False  # the reference may take its place when a later problem uses it
    is_program: bool = False  # the answer is a whole file, which runs from the top for each input
    is_guessable: bool = False  # a second try of any kind would be a second guess

    def find(self, name: str, namespace: Namespace) -> Any:
        """Return the answer, once its file has run. Raise KeyError if there is none."""
        if not self.is_method:
            return namespace[name]
        class_name, _, method_name = name.partition(".")
        method = namespace.get(name) or getattr(namespace[class_name], method_name, None)
        if method is None:
            raise KeyError(name)
        return getter(method)


KINDS = {
    "function": Kind(has_parameters=True, can_be_stood_in_for=True),
    "method": Kind(has_parameters=True, can_be_stood_in_for=True, is_method=True),
    "class": Kind(makes_objects=True),
    "variable": Kind(is_value=True, can_be_stood_in_for=True),
    "choice": Kind(is_value=True, can_be_stood_in_for=True, is_guessable=True),
    "trained": Kind(
        is_value=True, is_guessable=True
    ),  # the bytes of a file, which no code of the student's makes
    "program": Kind(has_parameters=True, is_program=True),
    "notebook": Kind(),  # tests at a place in an imported notebook
}
