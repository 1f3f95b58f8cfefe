"""Defines a plan: every input and expected value of an assignment, computed once, as plain data."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypedDict

from grader.core import hashing, wire
from grader.core.limits import Limits
from grader.core.result import Files
from grader.core.values import adapted_in
from grader.engine.stored_plans import FORMAT, upgraded
from grader.hints.evidence import Signature
from grader.judge.base import Arguments, Judge, Trial
from grader.judge.close import Close, SameSpread
from grader.judge.compare import Tolerance, matches
from grader.judge.preview import input_lines, preview
from grader.judge.transcript import Transcript, input_text, is_exchange
from grader.loader.kinds import KINDS, Kind
from grader.loader.project import ProjectFile
from grader.loader.submission import LoaderSpec
from grader.sandbox.guest.objects import Inspection
from grader.sandbox.guest.runner import load_code
from grader.sandbox.host.calls import Request
from grader.sandbox.protocol import CallOptions

SINGLE_REFERENCE = "reference.py"

_STORED_AS = {"max_bytes": "room"}
_STORED_IF_SET = {
    "options",
    "returned_parts",
    "state",
    "details",
    "given",
    "notebooks",
    "private",
    "project",
    "repeats",
}


class StateCheck(TypedDict):
    """What is due of a call's objects beyond its result. Values are by label, such as "self.size"."""

    attributes: dict[str, Any]  # after the call on copied objects
    indirect: list[str]  # those of them that a user sees only through a method that changes the object
    is_complete: bool  # whether those attributes hold all that the call changes and a user could see
    has_cache: bool  # the reference's object keeps one, which a student may forget to clear
    is_query: bool  # the reference changes nothing that a user could see
    replay: Inspection | None  # for a second call, on replayed objects
    before: dict[str, Any]  # what its probes show before that call
    after: dict[str, Any]
    tolerance: list[float]  # relative and absolute


@dataclass
class PlannedTrial(Trial):
    """One input of a case, with how the call is made. A property's arguments are its `check` and its `rng`."""

    runs: list[int] = field(default_factory=lambda: [0])  # a seed for each call; a sampler has several
    max_bytes: int = 0  # the most that an answer may weigh
    mistakes: dict[str, Signature] = field(default_factory=dict)  # how each one fails here, if it does
    time_factor: float = 1
    options: CallOptions = field(default_factory=lambda: CallOptions())  # an imported test has its step here
    state: StateCheck | None = None
    # What is expected with other random numbers, by how far the seeds are shifted; see `Judge.confirm`.
    repeats: dict[int, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._requests: list[Request] = []

    def requests(self, problem: "ProblemPlan", edited: str | None = None) -> list[Request]:
        """Return the calls to make, one for each run. `edited` is the source of another version of the answer."""
        if edited is not None:
            return [self._request(problem, index, {"edited": edited}) for index in range(len(self.runs))]
        if not self._requests:  # they are encoded once for the whole class
            self._requests = [self._request(problem, index, {}) for index in range(len(self.runs))]
        return self._requests

    def repeated(self) -> Iterator["PlannedTrial"]:
        """Yield the same input with each of its other samples of the reference, and new seeds for the answer."""
        for shift, expected in self.repeats.items():
            yield replace(self, expected=expected, runs=[run + shift for run in self.runs])

    def _request(self, problem: "ProblemPlan", index: int, options: CallOptions) -> Request:
        """Return the request for the run at `index`, with that run's seeds and with these further options."""
        run = self.runs[index]
        options = options | self.options | {"seed": run}
        if problem.traits.is_value:
            options["read"] = True
        if wire.Seed in map(type, self.arguments.values()):
            # An answer that is given a generator must not pass by drawing from a global one. numpy's then
            # differs between runs that should agree, and torch's is the same in runs that should differ.
            options |= {"seed": index, "torch_seed": 0}
        arguments = with_seeds_shifted(self.arguments, run)
        return Request(problem.name, arguments, self.max_bytes, self.time_factor, **options)

    @property
    def must_raise(self) -> bool:
        return "catch" in self.options

    @property
    def is_printed(self) -> bool:
        """Whether the call is judged by the text that it prints, or by the files that it writes."""
        return is_exchange(self.expected) or ("prints" in self.options and type(self.expected) is str)

    @cached_property
    def shown_input(self) -> str:
        if Transcript(self.expected).is_program:
            return "\n".join(input_text(self.arguments["stdin"], self.arguments["files"]))
        lines = input_lines(self.arguments, self.options.get("objects", {}))
        if console := self.options.get("console"):
            lines += input_text(console["stdin"], console["files"])
        return "\n".join(lines)

    @cached_property
    def shown_expected(self) -> str:
        return self.expected if type(self.expected) is str else preview(self.expected)


def with_seeds_shifted(arguments: Arguments, shift: int) -> list[object]:
    """Return the values of the arguments, with `shift` added to the seed of each generator."""
    return [wire.Seed(a.number + shift) if type(a) is wire.Seed else a for a in arguments.values()]


@dataclass
class Case:
    """Some inputs that earn their points together: all of its trials must pass."""

    name: str
    title: str
    public: bool
    points: float
    judging: dict[str, Any] | None  # the judge's class and attributes; None for a property
    trials: list[PlannedTrial]

    @cached_property
    def is_property(self) -> bool:
        """Whether it is an author's assertions, and has no judge."""
        return self.judging is None

    @cached_property
    def judge(self) -> Judge:
        """The judge of its trials. A property gets one too, which serves only to recognise declared mistakes."""
        if not self.judging:
            kinds = self.trials[0].arguments.get("kinds", {}).values()
            return SameSpread() if kinds and all(KINDS[kind].is_value for kind in kinds) else Close()
        judge: Judge = object.__new__(load_code(self.judging["class"]))
        for name, value in self.judging["attributes"].items():
            setattr(judge, name, load_code(value) if type(value) is wire.Code else value)
        return judge


class Details(TypedDict, total=False):
    """What only some kinds of problem need. Students see it. The imported form adds keys of its own."""

    prompt: str  # of a choice: its options, as the hand-out lists them
    file: str  # the path of the project's file that holds its answer
    local_name: str  # the name that its answer has in that file, such as `main` for the problem `q1.main`
    takes: list[str]  # the student's classes whose objects it is given
    result_file: str  # the name of the file that answers it, if it is a trained result
    slow: bool  # the top-level statements that make its value are meant to be slow


@dataclass
class ProblemPlan:
    """One problem that is graded by running code."""

    name: str
    title: str
    kind: str  # a key of KINDS
    points: float
    parameters: dict[str, str]  # each one's form, so that a stand-in can be lenient
    hints: dict[str, str]  # of the declared mistakes
    cases: list[Case]
    picture: wire.Code | None = None
    fingerprint: str = ""
    details: Details = field(default_factory=lambda: Details())

    @property
    def traits(self) -> Kind:
        return KINDS[self.kind]

    @property
    def file(self) -> str:
        """The path of the reference's file that holds its answer."""
        return self.details.get("file", SINGLE_REFERENCE)

    @property
    def local_name(self) -> str:
        return self.details.get("local_name", self.name)

    @cached_property
    def replays(self) -> list[Inspection]:
        """The second calls that its cases may make, in which the student's other methods run too."""
        states = [trial.state for case in self.cases for trial in case.trials if trial.state]
        return [state["replay"] for state in states if state["replay"]]

    def hints_of(self, cases: list[Case]) -> dict[str, str]:
        """Return the hints that these cases can give. Any others would only be a list of traps."""
        shown = {name for case in cases for trial in case.trials for name in trial.mistakes}
        return {name: hint for name, hint in self.hints.items() if name in shown}


@dataclass
class WrittenPlan:
    """One question that a person marks."""

    name: str
    title: str
    points: float
    question: str


@dataclass
class Plan:
    """All that is needed to grade one assignment. A hand-out's plan has only the public cases."""

    assignment: str
    title: str
    problems: list[ProblemPlan]
    written: list[WrittenPlan]
    limits: Limits
    forbidden: list[str]
    packages: list[str]
    supplied: Files
    reference: Files  # empty in a hand-out
    fingerprint: str = ""
    data: Files = field(default_factory=dict)  # the datasets; a hand-out has them as files instead
    given: str = ""  # the hand-out's given code, for the loader to put back
    notebooks: list[dict[str, Any]] = field(default_factory=list)  # its own, if it keeps any
    private: Files = field(default_factory=dict)  # files that only an imported test's own code may read
    project: dict[str, ProjectFile] = field(default_factory=dict)  # the files of a tree that hold problems

    @property
    def answer_files(self) -> list[str]:
        """The paths of the reference's files that hold problems."""
        return list(dict.fromkeys(p.file for p in self.problems if p.name not in self.result_files))

    @property
    def max_score(self) -> float:
        return round(sum(p.points for p in self.problems) + sum(q.points for q in self.written), 6)

    @property
    def result_files(self) -> dict[str, str]:
        """The name of the file that answers each trained result, by problem."""
        return {p.name: p.details["result_file"] for p in self.problems if "result_file" in p.details}

    def loader_spec(self, modules: list[str]) -> LoaderSpec:
        return LoaderSpec(
            self.assignment,
            graded={p.name: p.kind for p in self.problems if "result_file" not in p.details},
            result_files=self.result_files,
            questions=[vars(question) for question in self.written],
            forbidden=self.forbidden,
            packages=modules,
            supplied=self.supplied,
            notebooks=self.notebooks,
            parameters={p.name: list(p.parameters) for p in self.problems if p.traits.has_parameters},
            given=self.given,
            project=self.project,
            takes={p.name: p.details["takes"] for p in self.problems if "takes" in p.details},
        )

    def dumps(self) -> bytes:
        # Level 0 keeps zlib's checksum. Compressing random floats would be slow and gain little.
        return zlib.compress(wire.encode({"format": FORMAT, **as_data(self)}), 0)

    @staticmethod
    def loads(packed: bytes) -> "Plan":
        return _from_data(wire.decode(zlib.decompress(packed)))

    def to_json(self) -> str:
        """Return the plan as JSON, with a line for each problem, so that a change shows where it is."""
        tree = wire.to_tree({"format": FORMAT, **as_data(self)})
        problems = ",\n".join(json.dumps(problem) for problem in tree.pop("problems")[1])
        return f'{json.dumps(tree)[:-1]}, "problems": ["list", [\n{problems}\n]]}}\n'

    @staticmethod
    def from_json(text: str) -> "Plan":
        return _from_data(wire.from_tree(json.loads(text)))


def same_frozen(first: str, second: str) -> bool:
    """Return whether two plans in JSON differ only as numbers do from one machine to the next."""
    try:
        a, b = (wire.from_tree(json.loads(text)) for text in (first, second))
    except (ValueError, TypeError, LookupError):
        return False
    is_coarse = any(value.rounding() > 1e-8 for value in adapted_in(a))  # as float32 tensors are
    if is_coarse:
        return matches(a, b, Tolerance(1e-3, 1e-5, nan_matches=True))
    return matches(a, b, Tolerance(1e-6, 1e-9, nan_matches=True))


def as_data(value: object) -> Any:
    """Return a plan, or a part of one, as the dicts and lists that are stored."""
    if isinstance(value, Plan | ProblemPlan | WrittenPlan | Case | PlannedTrial | Limits):
        return {
            _STORED_AS.get(name, name): as_data(getattr(value, name))
            for name in value.__dataclass_fields__
            if name not in _STORED_IF_SET or getattr(value, name)
        }
    return [as_data(item) for item in value] if type(value) is list else value


def digest(*values: object) -> str:
    """Return a short hash of plain values."""
    return hashing.sha256(wire.encode(values), 16)


def _from_data(data: dict[str, Any]) -> Plan:
    """Build a plan from its stored dicts, which are first upgraded to today's format and are changed in place."""
    data = upgraded(data)
    for problem in data["problems"]:
        for case in problem["cases"]:
            case["trials"] = [PlannedTrial(max_bytes=trial.pop("room"), **trial) for trial in case["trials"]]
        problem["cases"] = [Case(**case) for case in problem["cases"]]
    data["problems"] = [ProblemPlan(**problem) for problem in data["problems"]]
    data["written"] = [WrittenPlan(**question) for question in data["written"]]
    data["limits"] = Limits(**data["limits"])
    return Plan(**data)
