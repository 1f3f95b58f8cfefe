"""Reads the steps of a plan. Plans of formats 1 and 2 describe them differently, and are converted here."""

import ast
import textwrap
from typing import Any

from grader.engine.plan import Case
from grader.notebooks.grading.guarding import guarded
from grader.notebooks.grading.steps import Comparison, Step, StepInput

_EXPECTS_EXCEPTION = """\
try:
{body}
except (Exception, SystemExit) as __error__:
    assert (lambda re, _0, _1: {condition})(
        __import__("re"), [kind.__name__ for kind in type(__error__).__mro__], str(__error__)
    ), {message!r}
else:
    raise AssertionError({message!r})
"""
_OLD_VIEWS = {
    "value": "{}",
    "members": "{}",
    "truth": "bool({})",
    "none": "(None if ({}) is None else 'an object')",
    "types": "[c.__module__.partition('.')[0] + '.' + c.__name__ for c in type({}).__mro__]",
}


def steps_of(case: Case) -> list[StepInput]:
    """Return the steps of one test, in order."""
    return [StepInput.of(trial, _step(trial.options)) for trial in case.trials]


def _step(options: dict[str, Any]) -> Step:
    """Read a step from a stored plan, and convert it if an older version wrote it."""
    if "form" not in options:
        return Step.from_options(options)
    form, text, sources = options["form"], options["text"], options["sources"]
    # These plans hold tests that were taken apart, in which a later step may tidy up after a failure.
    step = Step("run", text, constant=options["constant"], imports=options["imports"], ends_test=False)
    if form == "run":
        step.code = sources[0]
    elif form == "credit":
        step.kind, step.code = "credit", sources[0].removeprefix("value:")
    elif form == "shows":
        step.kind, step.code, step.output = "doctest", sources[0], options["condition"] + "\n"
    elif form == "raises":
        body, message = textwrap.indent(sources[0], "    "), f"It should raise {options['message']}"
        step.code = _EXPECTS_EXCEPTION.format(body=body, condition=options["condition"], message=message)
    elif form == "either":  # its operands must be evaluated lazily, which only the whole statement does
        step.code = guarded(ast.parse(options["whole"]), ast.unparse)
    else:
        step.kind, step.comparisons = "assert", [_comparison(sources, options["condition"])]
        step.code = f"raise AssertionError({options['message']!r})"
    return step


def _comparison(sources: list[str], condition: str) -> Comparison:
    """Convert a condition of the values _0, _1 and so on. A prefix of each source says what is taken of it."""
    views = [source.partition(":") for source in sources]
    operands = [_OLD_VIEWS[view].format(expression) for view, _, expression in views]
    inside = ast.parse(condition.replace("_nose.", "__import__('nose')."), mode="eval")
    return Comparison(operands, guarded(inside, ast.unparse), outside=condition)
