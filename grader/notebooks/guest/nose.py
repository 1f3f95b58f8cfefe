"""Provides `nose.tools`, which many nbgrader tests import and which no longer works on new versions of Python."""

import re
import sys
from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any

from grader.loader.noop_modules import MadeUpModules

_OLD_NAMES = {
    "ok_": "assert_true",
    "eq_": "assert_equal",
    "assert_equals": "assert_equal",
    "assert_not_equals": "assert_not_equal",
    "assert_almost_equals": "assert_almost_equal",
    "assert_not_almost_equals": "assert_not_almost_equal",
    "assert_items_equal": "assert_count_equal",
    "assert_raises_regexp": "assert_raises_regex",
    "assert_regexp_matches": "assert_regex",
}


def usual_name(name: str) -> str:
    """Return the one name of an assertion, such as `assert_equal` for `assertEqual`, `assert_equals` and `eq_`."""
    name = re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)
    return _OLD_NAMES.get(name, name)


@cache
def tools() -> dict[str, Callable[..., Any]]:
    """Return nose's assertions by name. They are unittest's, under other names."""
    from unittest import TestCase

    case = TestCase()
    names = [name for name in dir(case) if re.match("assert[A-Z]", name)]
    # Reversed, so that `assertEqual` wins over its deprecated alias `assertEquals`.
    found = {usual_name(name): getattr(case, name) for name in sorted(names, reverse=True)}
    return found | {old: found[new] for old, new in _OLD_NAMES.items()}


def install() -> None:
    """Make `nose` and `nose.tools` importable."""
    sys.meta_path.insert(0, MadeUpModules(lambda name: name in ("nose", "nose.tools"), _fill))


def _fill(module: ModuleType) -> None:
    """Give an empty module nose's assertions. The module `nose` also becomes its own `tools`."""
    vars(module).update(tools())
    if module.__name__ == "nose":
        vars(module)["tools"] = module
