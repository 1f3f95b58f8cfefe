"""Writes and reads receipts, which record what a student's check passed and on which versions.

There is one in `submit`'s zip, and one in the saved output of each `check` in a notebook.
A student can forge one. So a receipt may raise a flag but never a score, and only text that looks like a
version is ever shown from it.
"""

import contextlib
import html
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from grader.core import hashing
from grader.core.files import RECEIPT_SUFFIX, is_checkpoint
from grader.core.result import Excerpt, Files, ProblemResult
from grader.core.text import as_utf8
from grader.engine.versions import Versions

FORMAT = 1
MAX_BYTES = 200_000
MAX_RECEIPTS = 1000  # in one file

# A notebook is searched and not parsed, since its pictures may be many megabytes.
_IN_OUTPUT = re.compile(rb'data-receipt=\\"([^"]{1,%d})\\"' % MAX_BYTES)
_KERNEL = re.compile(rb'"language_info":.{0,800}?"version": *"(3\.[\d.]{1,9})"', re.DOTALL)
_VERSION = re.compile(r"\d[\w.+]{0,29}", re.ASCII)


@dataclass
class Receipt:
    """What one check recorded of one problem."""

    cases: list[str]  # the public cases that passed
    code: str | None  # the digest of the answer as it was then
    versions: Versions
    in_kernel: bool  # whether a notebook's `check` wrote it, and not `submit`


def write(problems: Iterable[ProblemResult], versions: Versions) -> str:
    """Return the receipt of these results, as JSON."""
    checked = {
        problem["name"]: {
            "passed": [case["name"] for case in problem["cases"] if case["public"] and case["passed"]],
            "code": code_digest(problem.get("code", [])),
        }
        for problem in problems
        if problem["kind"] == "code" and problem["outcome"] != "not_attempted"
    }
    return json.dumps({"format": FORMAT, "versions": versions, "problems": checked})


def as_attribute(receipt: str) -> str:
    """Return a receipt as an attribute for a cell's HTML, which every kind of notebook saves as it is."""
    return f'data-receipt="{html.escape(receipt)}"'


def code_digest(code: list[Excerpt]) -> str | None:
    """Return a digest of the answer. Its helpers are left out, since a kernel and a file order them differently."""
    if not code:
        return None
    return hashing.sha256("".join(code[0]["text"].split()), 12)


def read(files: Files, names: list[str]) -> dict[str, list[Receipt]]:
    """Return the receipts in a submission for each of these problems, with that of `submit` first."""
    found: dict[str, list[Receipt]] = {name: [] for name in names}
    for path in sorted(files, key=lambda path: not path.endswith(RECEIPT_SUFFIX)):
        for name, receipt in _in_file(path, files[path]):
            if name in found:
                found[name].append(receipt)
    return found


def kernel_versions(notebook: bytes) -> Versions:
    """Return the version of Python that Jupyter saved with a notebook, if it saved one."""
    notebook = as_utf8(notebook)
    match = _KERNEL.match(notebook, max(notebook.rfind(b'"language_info":'), 0))
    if not match:
        return {}
    return {"Python": match[1].decode()}


def _in_file(path: str, content: bytes) -> Iterator[tuple[str, Receipt]]:
    """Yield each receipt in a file, after the name of its problem."""
    if path.endswith(RECEIPT_SUFFIX):
        if len(content) <= MAX_BYTES:
            yield from _parsed(content, in_kernel=False)
    elif ".ipynb" in path.lower() and not is_checkpoint(path):
        yield from _in_outputs(as_utf8(content))


def _in_outputs(notebook: bytes) -> Iterator[tuple[str, Receipt]]:
    """Yield each receipt in a notebook's saved outputs, after the name of its problem."""
    for match in islice(_IN_OUTPUT.finditer(notebook), MAX_RECEIPTS):
        with contextlib.suppress(ValueError):
            yield from _parsed(html.unescape(json.loads(b'"%b"' % match[1])), in_kernel=True)


def _parsed(text: str | bytes, in_kernel: bool) -> list[tuple[str, Receipt]]:
    """Return the receipt of each problem in this JSON, or none at all if it is damaged."""
    try:
        data = json.loads(text)
        versions = {name: value for name, value in data["versions"].items() if _VERSION.fullmatch(value)}
        return [
            (name, Receipt(list(entry["passed"]), entry["code"], versions, in_kernel))
            for name, entry in data["problems"].items()
            if data["format"] == FORMAT
        ]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return []
