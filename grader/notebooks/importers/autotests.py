"""Writes out nbgrader's AUTOTEST lines as assertions, from their templates and the reference's values."""

import copy
import re
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import NamedTuple

import jinja2
import yaml
from jinja2.sandbox import SandboxedEnvironment

from grader.errors import UsageError
from grader.notebooks.authoring.planning import DryRun
from grader.notebooks.importers.description import Description, Json
from grader.notebooks.importers.nbgrader import AUTOTEST

TEMPLATES = "autotests.yml"
Probe = Callable[[Description], DryRun]
"""Runs the reference through every step of the tests, whichever of them fail."""


class _Snippet(NamedTuple):
    """One expression of an AUTOTEST line."""

    code: str
    key: str  # a text that no value is likely to be, which finds the reference's value again
    where: str


class _Check(NamedTuple):
    code: str
    message: str


def expand(described: Description, probe: Probe) -> None:
    """Replace each AUTOTEST line in the tests and the notebooks with assertions."""
    tests = [test for test in described.tests if AUTOTEST.search(test.code)]
    if not tests:
        return
    folders = [described.source, *list(described.source.parents)[:3]]
    path = next((folder / TEMPLATES for folder in folders if (folder / TEMPLATES).is_file()), None)
    if not path:
        raise UsageError(
            f"{tests[0].where} has an AUTOTEST, and there is no {TEMPLATES} in or above its folder."
        )
    try:
        kernels = yaml.safe_load(path.read_bytes())
        _Expansion(described, kernels.get("python3") or kernels["python"], probe).run()
    except (yaml.YAMLError, jinja2.TemplateError, KeyError, TypeError, AttributeError) as error:
        raise UsageError(f"{path} is not as nbgrader wants it, for the kernel python3: {error!r}.") from None


class _Expansion:
    def __init__(self, described: Description, templates: Json, probe: Probe) -> None:
        self.described, self.templates, self.probe = described, templates, probe
        self.values: dict[str, object] = {}  # the reference's, by their keys

    def run(self) -> None:
        """Run the reference for each snippet's type, which chooses its templates, and again for their values."""
        self._find_values(self._ask_type)
        self._find_values(self._ask_values)
        expanded = [p for p in self.described.problems if any(AUTOTEST.search(t.code) for t in p.tests)]
        self._rewrite(self.described, self._assertions)
        for problem in expanded:
            public = "\n".join(test.code for test in problem.tests if test.public)
            for notebook in self.described.notebooks:
                notebook.set_tests_cell(problem.name, public or "# These tests are hidden.")

    def _find_values(self, ask: Callable[[_Snippet], list[str]]) -> None:
        """Run assertions that compare expressions with their keys, and keep the values that they fail with."""
        asking = copy.deepcopy(self.described)
        self._rewrite(asking, ask)
        for seen in self.probe(asking).steps:
            if type(seen.trial.expected) is str and not seen.reply.failure:
                self.values[seen.trial.expected] = seen.reply.value

    def _rewrite(self, described: Description, write: Callable[[_Snippet], list[str]]) -> None:
        """Replace each AUTOTEST line in the tests with the code that `write` gives for its snippets."""
        numbers = count()
        setup = self.templates.get("setup") or ""
        if setup == "from hashlib import sha1":  # nothing is hashed here
            setup = ""

        def replacement(found: re.Match[str], where: str) -> str:
            """Return the code that takes the place of one AUTOTEST line, at that line's indent."""
            indent = found[0][: len(found[0]) - len(found[0].lstrip())]
            codes = filter(None, map(str.strip, found["snippets"].split(";")))
            snippets = [_Snippet(code, f"<{next(numbers)}", where) for code in codes]
            return "\n".join(indent + line for snippet in snippets for line in write(snippet))

        for test in described.tests:
            if AUTOTEST.search(test.code):
                code = AUTOTEST.sub(partial(replacement, where=test.where), test.code)
                test.code = f"{setup}\n{code}".strip("\n")

    def _ask_type(self, snippet: _Snippet) -> list[str]:
        return [f"assert str({_filled(self.templates['dispatch'], snippet.code)}) == {snippet.key!r}"]

    def _ask_values(self, snippet: _Snippet) -> list[str]:
        return [
            f"assert {check.code} == '{snippet.key}.{n}'" for n, check in enumerate(self._checks(snippet))
        ]

    def _assertions(self, snippet: _Snippet) -> list[str]:
        """Return the final `assert` lines for a snippet, which compare it with the reference's values."""
        lines = []
        for number, check in enumerate(self._checks(snippet)):
            value = self._value(_Snippet(check.code, f"{snippet.key}.{number}", snippet.where))
            lines.append(f"assert {check.code} == {value!r}, {check.message!r}")
        return lines

    def _checks(self, snippet: _Snippet) -> list[_Check]:
        """Return the expressions to check for a snippet, with their messages, from the templates for its type."""
        kind = re.sub(r"^<class '(.*)'>$", r"\1", str(self._value(snippet)))
        by_type, checks = self.templates["templates"], []
        for entry in by_type.get(kind) or by_type["default"]:
            code = _filled(self.templates["normalize"], _filled(entry["test"], snippet.code))
            checks.append(_Check(code, _filled(entry["fail"], snippet.code)))
        return checks

    def _value(self, snippet: _Snippet) -> object:
        """Return the reference's value for a snippet. Raise UsageError if it gave none."""
        if snippet.key not in self.values:
            raise UsageError(
                f"{snippet.where}: the reference gives no value for the AUTOTEST `{snippet.code}`. "
                "Does the notebook run?"
            )
        return self.values[snippet.key]


def _filled(template: str, snippet: str) -> str:
    return SandboxedEnvironment().from_string(template).render(snippet=snippet)
