"""What a student's check passed, and on which versions: in `submit`'s zip and in a notebook's saved outputs.

A student can write anything here, so it may raise a flag and never a score, and none of its text is shown
but what looks like a version.
"""

import contextlib
import html
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from grader.core import hashing
from grader.core.files import RECEIPT_SUFFIX, is_checkpoint
from grader.core.result import Excerpt, Files, ProblemResult
from grader.engine.versions import Versions

FORMAT = 1
MAX_BYTES = 200_000
MAX_RECEIPTS = 1000  # in one file

# A notebook is searched and not parsed, since its pictures may be many megabytes.
_IN_OUTPUT = re.compile(rb'data-receipt=\\"([^"]{1,%d})\\"' % MAX_BYTES)
_IN_FIRST_RELEASE = re.compile(rb'"(\w+): passes \d+ public case|"Problems that pass: (\d+) of \2\.')
_KERNEL = re.compile(rb'"language_info":.{0,800}?"version": *"(3\.[\d.]{1,9})"', re.DOTALL)
_VERSION = re.compile(r"\d[\w.+]{0,29}", re.ASCII)


@dataclass
class Receipt:
    """Of one problem."""

    cases: list[str] | None  # those that passed; None for all, where they were not recorded
    code: str | None  # the digest of the answer as it then was
    versions: Versions
    in_kernel: bool


def write(problems: Iterable[ProblemResult], versions: Versions) -> str:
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
    """For a cell's HTML, which every kind of notebook saves as it is."""
    return f'data-receipt="{html.escape(receipt)}"'


def code_digest(code: list[Excerpt]) -> str | None:
    """Of the answer without its helpers, whose order differs between a kernel and a file."""
    return hashing.sha256("".join(code[0]["text"].split()), 12) if code else None


def read(files: Files, names: list[str]) -> dict[str, list[Receipt]]:
    """The receipts of each of the assignment's problems, with `submit`'s first."""
    found: dict[str, list[Receipt]] = {name: [] for name in names}
    for path in sorted(files, key=lambda path: not path.endswith(RECEIPT_SUFFIX)):
        content = files[path]
        if path.endswith(RECEIPT_SUFFIX):
            receipts = _parsed(content, in_kernel=False) if len(content) <= MAX_BYTES else []
        elif ".ipynb" in path.lower() and not is_checkpoint(path):
            receipts = list(_in_outputs(content)) or list(_in_old_outputs(content, names))
        else:
            continue
        for name, receipt in receipts:
            if name in found:
                found[name].append(receipt)
    return found


def kernel_versions(notebook: bytes) -> Versions:
    """Jupyter saves its Python's version with the notebook."""
    match = _KERNEL.match(notebook, max(notebook.rfind(b'"language_info":'), 0))
    return {"Python": match[1].decode()} if match else {}


def _in_outputs(notebook: bytes) -> Iterator[tuple[str, Receipt]]:
    for match in islice(_IN_OUTPUT.finditer(notebook), MAX_RECEIPTS):
        with contextlib.suppress(ValueError):
            yield from _parsed(html.unescape(json.loads(b'"%b"' % match[1])), in_kernel=True)


def _in_old_outputs(notebook: bytes, names: list[str]) -> Iterator[tuple[str, Receipt]]:
    """The first release's `check` left only its words."""
    receipt = Receipt(None, None, kernel_versions(notebook), in_kernel=True)
    for match in islice(_IN_FIRST_RELEASE.finditer(notebook), MAX_RECEIPTS):
        for name in [match[1].decode()] if match[1] else names if match[2] == b"%d" % len(names) else []:
            yield name, receipt


def _parsed(text: str | bytes, in_kernel: bool) -> list[tuple[str, Receipt]]:
    """A damaged receipt is no receipt."""
    try:
        data: Any = json.loads(text)
        versions = {name: value for name, value in data["versions"].items() if _VERSION.fullmatch(value)}
        return [
            (name, Receipt(list(entry["passed"]), entry["code"], versions, in_kernel))
            for name, entry in data["problems"].items()
            if data["format"] == FORMAT
        ]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return []
