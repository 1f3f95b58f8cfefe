"""`nose.tools`, which many nbgrader tests import, and which no longer works on new versions of Python."""

import re
import sys
from functools import cache
from types import ModuleType
from typing import Any

from grader.sandbox.loader.noop_modules import MadeUpModules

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
    """`assert_equal` for `assertEqual`, `assert_equals` and `eq_`."""
    name = re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)
    return _OLD_NAMES.get(name, name)


@cache
def tools() -> dict[str, Any]:
    """They are unittest's assertions, under other names."""
    from unittest import TestCase

    case = TestCase()
    names = sorted((name for name in dir(case) if re.match("assert[A-Z]", name)), reverse=True)
    found = {usual_name(name): getattr(case, name) for name in names}  # reversed, so that no old alias wins
    return found | {old: found[new] for old, new in _OLD_NAMES.items()}


def _fill(module: ModuleType) -> None:
    vars(module).update(tools() if module.__name__ == "nose.tools" else {"tools": module, **tools()})


def install() -> None:
    sys.meta_path.insert(0, MadeUpModules(lambda name: name in ("nose", "nose.tools"), _fill))
