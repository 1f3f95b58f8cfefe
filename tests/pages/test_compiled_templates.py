"""A template that was compiled by an earlier command gives the page that a fresh one would."""

import os
import shutil
import subprocess
import sys

from grader.core import layout

RENDER = "from grader.reports.rendering import template; print(template('made-up.html').render())"


def test_each_change_and_any_damage_compiles_it_again(tmp_path):
    package, temporary = tmp_path / "grader", tmp_path / "temporary"
    shutil.copytree(layout.PACKAGE, package, ignore=shutil.ignore_patterns("__pycache__"))
    temporary.mkdir()

    def page():
        variables = os.environ | {"TMPDIR": str(temporary), "PYTHONDONTWRITEBYTECODE": "1"}
        return subprocess.check_output(
            [sys.executable, "-c", RENDER], cwd=tmp_path, env=variables, text=True
        ).strip()

    source, words = package / "reports/templates/made-up.html", package / "reports/words.py"
    source.write_text("{{ 1|number }}")  # Jinja works a constant out as it compiles.
    assert page() == page() == "1"
    (compiled,) = temporary.glob("*/grader-*")
    compiled.write_bytes(compiled.read_bytes()[:25])
    assert page() == "1"
    source.write_text("{{ 2|number }}")
    assert page() == "2"
    words.write_text(words.read_text("utf-8") + "\nnumber = lambda value: 'two'\n", "utf-8")
    assert page() == "two"
