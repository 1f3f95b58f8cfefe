"""Keeps the proofs that found no fault, so that the next `verify` need not make them again."""

import contextlib
import json
import zlib
from dataclasses import asdict, dataclass
from typing import Any

from grader.author.course import Assignment
from grader.author.verify.report import Finding, ProblemReport
from grader.author.watching import Stamps, are_unchanged
from grader.core import wire
from grader.core.files import atomic_write
from grader.engine.plan import Plan, ProblemPlan


@dataclass
class Proof:
    """What was found of one problem, with its part of the hand-out."""

    key: str
    report: ProblemReport
    public: ProblemPlan


class Store:
    """One assignment's stored proofs. A store that is damaged, or cannot be written, only costs time."""

    def __init__(self, assignment: Assignment) -> None:
        self._course = assignment.course
        self._path = assignment.course.cache / assignment.name
        self.proofs: dict[str, Proof] = {}
        self.blank_key = ""  # of the blank hand-out that was last found sound
        self.files: Stamps = {}  # that the proofs read, beyond those in their keys

    def load(self) -> None:
        with contextlib.suppress(Exception):
            data = wire.decode(zlib.decompress(self._path.read_bytes()))
            if are_unchanged(data["files"]):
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
            self._course.make_cache()
            with atomic_write(self._path) as partial:
                partial.write_bytes(zlib.compress(wire.encode(data), 0))  # for the checksum


def _report(data: dict[str, Any]) -> ProblemReport:
    data.update(findings=[Finding(**finding) for finding in data["findings"]], is_reused=True)
    return ProblemReport(**data)
