"""Writes out nbgrader's AUTOTEST lines as assertions, from their templates and the reference's values."""

import copy
import re
from collections.abc import Callable
from itertools import count
from typing import Any

import jinja2
import yaml
from jinja2.sandbox import SandboxedEnvironment

from grader.author.importers.description import Description
from grader.author.importers.nbgrader import AUTOTEST
from grader.author.notebooks.notebook import MARK
from grader.core.errors import UsageError

TEMPLATES = "autotests.yml"
Evaluator = Callable[[Description], dict[str, Any]]
"""Runs the reference, and gives the value of each expression that a test compares with a text, by that text."""


def expand(described: Description, probe: Evaluator) -> None:
    tests = [test for problem in described.problems for test in problem.tests if AUTOTEST.search(test.code)]
    if not tests:
        return
    folders = [described.source, *list(described.source.parents)[:3]]
    if not (path := next((folder / TEMPLATES for folder in folders if (folder / TEMPLATES).is_file()), None)):
        raise UsageError(
            f"{tests[0].where} has an AUTOTEST, and there is no {TEMPLATES} in or above its folder."
        )
    try:
        kernels = yaml.safe_load(path.read_bytes())
        _Expansion(described, kernels.get("python3") or kernels["python"], probe).run()
    except (yaml.YAMLError, jinja2.TemplateError, KeyError, TypeError, AttributeError) as error:
        raise UsageError(f"{path} is not as nbgrader wants it, for the kernel python3: {error!r}.") from None


class _Expansion:
    def __init__(self, described: Description, templates: dict[str, Any], probe: Evaluator) -> None:
        self.described, self.templates, self.probe = described, templates, probe
        self.types: dict[str, Any] = {}
        self.values: dict[str, Any] = {}

    def run(self) -> None:
        """The reference is run once for each snippet's type, which chooses its templates, and once for their values."""
        self.types = self.probe(self._written(copy.deepcopy(self.described), self._asking_type))
        self.values = self.probe(self._written(copy.deepcopy(self.described), self._asking_values))
        self._written(self.described, self._asserting)
        public = {p.name: "\n".join(t.code for t in p.tests if t.public) for p in self.described.problems}
        for notebook in self.described.notebooks:
            for cell in notebook.handout + notebook.reference:
                if (
                    AUTOTEST.search(cell["source"])
                    and (name := cell["metadata"].get(MARK, {}).get("name")) in public
                ):
                    cell["source"] = public[name] or "# These tests are hidden."

    def _written(self, described: Description, write: Callable[[str, str, str], list[str]]) -> Description:
        numbers = count()
        setup = self.templates.get("setup") or ""
        for test in (test for problem in described.problems for test in problem.tests):

            def lines(found: re.Match[str], where: str = test.where) -> str:
                snippets = filter(None, map(str.strip, found["snippets"].split(";")))
                return "\n".join(
                    line for snippet in snippets for line in write(snippet, f"<{next(numbers)}", where)
                )

            if AUTOTEST.search(test.code):
                opening = (
                    "" if setup == "from hashlib import sha1" else f"{setup}\n"
                )  # nothing is hashed here
                test.code = (opening + AUTOTEST.sub(lines, test.code)).strip("\n")
        return described

    def _asking_type(self, snippet: str, key: str, where: str) -> list[str]:
        return [f"assert str({_filled(self.templates['dispatch'], snippet)}) == {key!r}"]

    def _asking_values(self, snippet: str, key: str, where: str) -> list[str]:
        return [
            f"assert {code} == '{key}.{n}'" for n, (code, _) in enumerate(self._checks(snippet, key, where))
        ]

    def _asserting(self, snippet: str, key: str, where: str) -> list[str]:
        return [
            f"assert {code} == {_known(self.values, f'{key}.{n}', code, where)!r}, {message!r}"
            for n, (code, message) in enumerate(self._checks(snippet, key, where))
        ]

    def _checks(self, snippet: str, key: str, where: str) -> list[tuple[str, str]]:
        kind = re.sub(r"^<class '(.*)'>$", r"\1", _known(self.types, key, snippet, where))
        by_type = self.templates["templates"]
        return [
            (
                _filled(self.templates["normalize"], _filled(entry["test"], snippet)),
                _filled(entry["fail"], snippet),
            )
            for entry in by_type.get(kind) or by_type["default"]
        ]


def _known(values: dict[str, Any], key: str, code: str, where: str) -> Any:
    if key not in values:
        raise UsageError(
            f"{where}: the reference gives no value for the AUTOTEST `{code}`. Does the notebook run?"
        )
    return values[key]


def _filled(template: str, snippet: str) -> str:
    return SandboxedEnvironment().from_string(template).render(snippet=snippet)
