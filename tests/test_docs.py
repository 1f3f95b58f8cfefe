"""The README and the manual name only pages, commands and options that exist."""

import os
import re
import shlex
import subprocess
import sys
from functools import cache
from itertools import pairwise
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from typer.main import get_command

from grader.author.release.handout import STUDENTS_NEED
from grader.cli import build_app

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
MANUAL = sorted((ROOT / "docs").rglob("*.md"))
COMMANDS = get_command(build_app()).commands
each_page = pytest.mark.parametrize(
    "page", [README, ROOT / "CHANGELOG.md", *MANUAL], ids=lambda page: str(page.relative_to(ROOT))
)


@cache
def tokens(page):
    blocks = MarkdownIt("js-default").parse(page.read_text("utf-8"))
    return [token for block in blocks for token in (block, *(block.children or []))]


def anchors(page):
    """As GitHub makes them."""
    titles = [text.content for start, text in pairwise(tokens(page)) if start.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    targets = [token.attrs.get("href") or token.attrs.get("src") for token in tokens(page)]
    parts = [target.partition("#") for target in targets if target and "://" not in target]
    return [((page.parent / name).resolve() if name else page, anchor) for name, _, anchor in parts]


def calls(page):
    code = "\n".join(token.content for token in tokens(page) if token.type in ("fence", "code_inline"))
    lines = re.findall(r"^(?:\$ |python -m )?grader (\w.*)", code, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


@each_page
def test_links_lead_somewhere(page):
    for file, anchor in links(page):
        assert file.exists()
        assert not anchor or anchor in anchors(file)


@pytest.mark.parametrize("index", [README, ROOT / "docs/README.md"], ids=["README", "index"])
def test_the_readme_and_the_index_lead_to_every_page(index):
    assert set(MANUAL) - {index} <= {file for file, _ in links(index)}


@each_page
def test_commands_have_the_options_that_are_shown(page):
    for name, *words in calls(page):
        options = {option for parameter in COMMANDS[name].params for option in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= options | {"--help"}


@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/*/*.md")), ids=lambda page: page.name)
def test_options_in_the_text_exist(page):
    parameters = [parameter for command in COMMANDS.values() for parameter in command.params]
    options = {option for one in parameters for option in (*one.opts, *getattr(one, "secondary_opts", ()))}
    spans = [token.content for token in tokens(page) if token.type == "code_inline"]
    shown = {word for span in spans if span.startswith("--") for word in re.findall(r"--[\w-]+", span)}
    assert shown <= options


def test_every_command_is_in_the_manual():
    assert {name for page in MANUAL for name, *_ in calls(page)} == set(COMMANDS)


@pytest.mark.slow
def test_the_readmes_demo(tmp_path):
    demo = [call for call in calls(README) if "demo/submissions" in call]
    assert [name for name, *_ in demo] == ["simulate", "grade"]
    demo[0] += ["--students", "3"]  # The last one counts, and a few students take every step.
    for call in demo:
        subprocess.run([sys.executable, "-m", "grader", *call, "--course", ROOT], cwd=tmp_path, check=True)
    assert (tmp_path / "demo/graded/class.html").exists()


@pytest.mark.install
@pytest.mark.slow
def test_make_demo_writes_the_pages_that_it_names(tmp_path):
    settings = f"BIN={Path(sys.executable).parent}", f"DEMO={tmp_path}/demo"
    said = subprocess.check_output(
        ["make", "-s", "demo", *settings, "-o", ".venv/.installed"], cwd=ROOT, text=True
    )
    pages = [Path(page) for page in re.findall(r"open (\S+\.html)", said)]
    assert {"class.html", "term.html", "similar.html"} <= {page.name for page in pages if page.exists()}
    assert all(page.exists() for page in pages)


def test_students_are_asked_for_the_versions_that_the_package_declares():
    declared = (ROOT / "pyproject.toml").read_text()
    assert [need for need in STUDENTS_NEED if f'"{need}"' not in declared] == []


@pytest.mark.parametrize("module", ["typer", "grader.errors", "numpy"])
def test_ctrl_c_at_the_start_is_quiet(module):
    interrupt = (
        f"lambda event, given: event == 'import' and given[0] == {module!r} and signal.raise_signal(2)"
    )
    start = f"import runpy, signal, sys; signal.signal(2, signal.default_int_handler); sys.addaudithook({interrupt})"
    command = [sys.executable, "-c", f"{start}; runpy.run_module('grader', run_name='__main__')", "check"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert (done.returncode, done.stderr.strip()) == (130, "")


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-m", "grader", "--help"]
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    log = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stderr
    imported = set(re.findall(r"\| +(\w+)", log))
    assert "typer" in imported
    assert not imported & {"numpy", "pydantic", "jinja2", "flask", "matplotlib", "nbformat", "distributed"}
