"""Keeps the proofs that found no fault, so that the next `verify` need not make them again."""

import contextlib
import functools
import json
import os
import sys
import tempfile
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from grader.author.course import Assignment
from grader.author.verify.report import Finding, ProblemReport
from grader.core import wire
from grader.core.files import atomic_write
from grader.engine.plan import Plan, ProblemPlan

FOLDER = ".verify_cache"
Stamps = dict[str, object]  # by path

_opened: set[str] = set()
_listed: set[str] = set()


@dataclass
class Proof:
    """What was found of one problem, with its part of the hand-out."""

    key: str
    report: ProblemReport
    public: ProblemPlan


class Store:
    """One assignment's stored proofs. A store that is damaged, or cannot be written, only costs time."""

    def __init__(self, assignment: Assignment) -> None:
        self._path = assignment.course.root / FOLDER / assignment.name
        self.proofs: dict[str, Proof] = {}
        self.blank_key = ""  # of the blank hand-out that was last found sound
        self.files: Stamps = {}  # that the proofs read, beyond those in their keys

    def load(self) -> None:
        with contextlib.suppress(Exception):
            data = wire.decode(zlib.decompress(self._path.read_bytes()))
            if all(stamp(path) == known for path, known in data["files"].items()):
                public = {problem.name: problem for problem in Plan.loads(data["public"]).problems}
                entries = [(key, _report(json.loads(report))) for key, report in data["proofs"]]
                self.proofs = {
                    report.name: Proof(key, report, public[report.name]) for key, report in entries
                }
                self.blank_key, self.files = data["blank"], data["files"]

    def save(self, public: Plan) -> None:
        """Write the store. `public` has the public cases of at least the problems whose proofs it holds."""
        proofs = [(proof.key, json.dumps(asdict(proof.report))) for proof in self.proofs.values()]
        data = {"files": self.files, "public": public.dumps(), "proofs": proofs, "blank": self.blank_key}
        with contextlib.suppress(OSError):
            make_private_folder(self._path.parent)
            with atomic_write(self._path) as partial:
                partial.write_bytes(zlib.compress(wire.encode(data), 0))  # for the checksum


def make_private_folder(folder: Path) -> None:
    """Make the folder for proofs and verdicts, which only its owner may read and which git ignores."""
    folder.mkdir(mode=0o700, exist_ok=True)
    (folder / ".gitignore").write_text("*\n")


def _report(data: dict[str, Any]) -> ProblemReport:
    data.update(findings=[Finding(**finding) for finding in data["findings"]], is_reused=True)
    return ProblemReport(**data)


def stamp(path: str | Path) -> object:
    """Return a value that changes whenever a file is written, or a folder gains or loses an entry."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def watch_files() -> None:
    """Start afresh to note the files that this process opens, since a case may read one from anywhere."""
    _add_hook()
    _opened.clear()
    _listed.clear()


def files_read(assignment: Assignment) -> Stamps:
    """Return the stamps of the files that were opened or imported, apart from those that every key holds."""
    root = assignment.course.root.resolve()
    modules = [
        vars(module).get("__file__") for module in list(sys.modules.values()) if hasattr(module, "__dict__")
    ]
    folders = {path for path in _listed if path.startswith(f"{root}{os.sep}")} - {str(root / "solutions")}
    places = (
        sys.prefix,
        sys.base_prefix,
        assignment.folder.resolve(),
        root / "solutions" / assignment.name,
        root / FOLDER,
        "/proc",
        "/sys",
        "/dev",
    )
    temporary = os.path.join(os.path.realpath(tempfile.gettempdir()), "grader-")
    ignored = (temporary, *(f"{place}{os.sep}" for place in places))
    paths = {path for path in [*_opened, *folders, *modules] if isinstance(path, str)}
    paths = {
        path for path in paths if not f"{path}{os.sep}".startswith(ignored) and "__pycache__" not in path
    }
    return {path: stamp(path) for path in paths if path in folders or not os.path.isdir(path)}


@functools.cache
def _add_hook() -> None:
    libraries = sys.prefix, sys.base_prefix, "/proc/"
    events = {"open": _opened, "os.listdir": _listed, "os.scandir": _listed, "sqlite3.connect": _opened}

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event in events and isinstance(arguments[0], str | bytes | os.PathLike):
            path = os.fsdecode(arguments[0])
            if not path.startswith(libraries):
                with contextlib.suppress(OSError, ValueError):
                    events[event].add(os.path.realpath(path))  # now, since it may be relative

    sys.addaudithook(note)
