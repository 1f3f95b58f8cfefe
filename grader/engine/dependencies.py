"""Works out, from the loader's analysis, whether each problem is run and what it depends on."""

import math
import re
from collections.abc import Collection, Iterator
from typing import cast

from grader.core import hashing
from grader.core.result import Excerpt, Place, ProblemResult, describe_place
from grader.engine.plan import Plan, ProblemPlan
from grader.engine.reporting import unrun
from grader.loader.analysis import OtherReading, StaticAnalysis
from grader.sandbox.host.session import LoadFailure

LoadFailures = dict[str, LoadFailure]  # by the key of the statement
MAX_NOTED_FAILURES = 3


class Dependencies:
    """Answers the engine's questions about one submission, from the loader's analysis of it."""

    def __init__(self, plan: Plan, analysis: StaticAnalysis) -> None:
        self._entries = analysis["problems"]
        self._problems = plan.problems
        # The problems whose code could change what another gives in the same process.
        self.disturbers = {name for name, entry in self._entries.items() if entry["may_disturb"]}
        self._blank = [p for p in plan.problems if plan.project and not self._entries[p.name]["attempted"]]

    def blank_in_other_files(self, problem: ProblemPlan) -> set[str]:
        """Return the problems in a project's other files that have no answer, whether or not their file came."""
        return {other.name for other in self._blank if other.file != problem.file}

    def readings(self, name: str) -> list[OtherReading]:
        return self._entries[name]["readings"]

    def with_callees(self, names: list[str]) -> list[str]:
        """Return these problems, and then all those that they call."""
        return [*names, *sorted({callee for name in names for callee in self.reached(name)} - set(names))]

    def self_contained_work(self, names: list[str]) -> str:
        """Return a hash of all the code that these problems run, or "" if anything else could bear on them."""
        entries = [self._entries[name] for name in names]
        if any(e["may_disturb"] or e["readings"] or e["notes"] or not e["work"] for e in entries):
            return ""
        return " ".join(entry["work"] for entry in entries)

    def choices(self, results: list[ProblemResult]) -> list[str]:
        """Return a note for each answer that has several definitions, on which was graded."""
        return [text for r in results if "reading" not in r and (text := self._entries[r["name"]]["choice"])]

    def statements(self, name: str) -> list[str]:
        """Return the keys of the statements that a problem needs, after those of the problems that it calls."""
        callees = self.reached(name)
        names = [problem.name for problem in self._problems if problem.name in callees]
        return [key for other in [*names, name] for key in self._entries[other]["needs"]]

    def stuck_at(self, frames: list[Place]) -> Place | None:
        """Return the loop in which code was stopped, and not whichever of its lines happened to be running."""
        loops = [loop for frame in frames for loop in _loops_around(frame, self._excerpt_at(frame))]
        for keyword, place in loops:
            if keyword == "while":  # the kind that may never end
                return place
        if loops:
            return loops[-1][1]
        return next(iter(frames), None)

    def code(self, name: str) -> list[Excerpt]:
        return self._entries[name]["code"]

    def reached(self, name: str, stop: Collection[str] = ()) -> set[str]:
        """Return the other problems that this one calls, however indirectly, without going through `stop`."""
        found, todo = {name}, [name]
        while todo:
            new = set(self._entries[todo.pop()]["calls"]) - found
            found |= new
            todo += new - set(stop)
        return found - {name}

    def replaceable(self, name: str, faulty: set[str], also_later: Collection[str] = ()) -> list[str]:
        """Return the faulty problems that the reference may answer for this one.

        Only earlier problems count, and those in `also_later`, or functions that are defined in a circle would all pass.
        """
        names = [problem.name for problem in self._problems]
        if self._problems[names.index(name)].traits.is_guessable:
            return []
        allowed = faulty & {*names[: names.index(name)], *also_later}
        candidates = [p.name for p in self._problems if p.name in allowed and p.traits.can_be_stood_in_for]
        reached = self.reached(name, stop=candidates)
        return [other for other in candidates if other in reached]

    def refusal(self, problem: ProblemPlan, replaced: Collection[str] = ()) -> ProblemResult | None:
        """Return the result of a problem that must not be run, or None if it may. `replaced` are stood in for."""
        entry = self._entries[problem.name]
        if not entry["attempted"]:
            return unrun(problem, "not_attempted", entry["absence"] or "It is not written yet.")
        # A program's syntax error may be inside an answer that is now replaced.
        is_mended = problem.traits.is_program and any(self._entries[other]["fault"] for other in replaced)
        if entry["fault"] and not is_mended:
            return unrun(problem, "error", **entry["fault"])
        if entry["forbidden"]:
            return unrun(problem, "forbidden", **entry["forbidden"])
        for other in sorted(self.reached(problem.name, stop=replaced) - set(replaced)):
            if use := self._entries[other]["forbidden"]:
                return unrun(problem, "forbidden", f"It calls {other}. {use['message']}", use["place"])
        return None

    def annotate(
        self, result: ProblemResult, load_failures: LoadFailures, code: list[Excerpt] | None = None
    ) -> None:
        """Add to a result what the analysis knows: its code, the problems that it calls, and notes on its file."""
        entry, reached = self._entries[result["name"]], self.reached(result["name"])
        result["calls"] = [problem.name for problem in self._problems if problem.name in reached]
        result["code"] = list(code or entry["code"])
        result["code_digest"] = hashing.sha256("".join(excerpt["text"] for excerpt in result["code"]), 12)
        result["notes"] += [note for note in entry["notes"] if note not in result["notes"]]
        self._find_cause(result, load_failures)
        if result["outcome"] in ("error", "timeout", "out_of_memory") and result["code"]:
            self._mark_a_line(result)

    def _find_cause(self, result: ProblemResult, load_failures: LoadFailures) -> None:
        """Explain a failure by a broken line, a failed statement or an unwritten problem that the answer needs."""
        entry = self._entries[result["name"]]
        if entry["tail"] and any(case["step"] == "present" for case in result["cases"]):
            result.update({"outcome": "error", "mistake": None, "hint": None, **entry["tail"]})
        elif result["outcome"] == "error" and not entry["fault"] and not self._blame_broken_line(result):
            self._note_what_it_lacks(result, load_failures)

    def _mark_a_line(self, result: ProblemResult) -> None:
        """Make sure that the result has a line to mark, and shows the code that holds that line."""
        code = result["code"]
        place = result["place"] = result.get("place") or _at(code[0], code[0]["line"])
        if not any(_holds(excerpt, place) for excerpt in code) and (excerpt := self._excerpt_at(place)):
            code.append(excerpt)

    def _blame_broken_line(self, result: ProblemResult) -> bool:
        """Blame a missing name on the line with a syntax error that would have defined it, if there is one.

        Return whether there is. If so, the result's message and place are replaced, and its hint is removed.
        """
        message = result.get("message") or ""
        for names, broken in self._entries[result["name"]]["broken"]:
            if any(f"name {name!r} is not defined" in message for name in names):
                where = describe_place(broken["place"])
                result["message"] = (
                    f"It needs a line that Python cannot read, at {where}: {broken['message']}"
                )
                result.update(
                    {"place": broken["place"], "mistake": None, "hint": None, "needs_broken_line": True}
                )
                return True
        return False

    def _note_what_it_lacks(self, result: ProblemResult, load_failures: LoadFailures) -> None:
        """Add notes to the result on the needed statements that failed, and the unwritten problems that it calls."""
        needs = self._entries[result["name"]]["needs"]
        for failure in [load_failures[key] for key in needs if key in load_failures][:MAX_NOTED_FAILURES]:
            result["notes"].append(failure.note)
            result.setdefault("load_errors", []).append(failure.text)
            result["place"] = result.get("place") or failure.place
        for other in result["calls"]:
            if not self._entries[other]["attempted"]:
                result["notes"].append(f"It calls {other}, which is not written yet.")

    def _excerpt_at(self, place: Place) -> Excerpt | None:
        excerpts = (excerpt for entry in self._entries.values() for excerpt in entry["code"])
        return next((excerpt for excerpt in excerpts if _holds(excerpt, place)), None)


def _at(place: Place, line: int) -> Place:
    return cast(Place, {**{key: value for key, value in place.items() if key != "text"}, "line": line})


def _holds(excerpt: Excerpt, place: Place) -> bool:
    """Return whether the place is one of the excerpt's lines."""
    same_cell = (excerpt["file"], excerpt["cell"]) == (place["file"], place["cell"])
    return same_cell and 0 <= place["line"] - excerpt["line"] <= excerpt["text"].count("\n")


def _loops_around(place: Place, excerpt: Excerpt | None) -> Iterator[tuple[str, Place]]:
    """Yield the keyword and place of each loop around a line, from the innermost outwards, going by indentation."""
    if not excerpt:
        return
    lines, depth = excerpt["text"].split("\n")[: place["line"] - excerpt["line"] + 1], math.inf
    for above, line in enumerate(reversed(lines)):
        indent = len(line) - len(line.lstrip())
        if line.strip()[:1] not in ("", "#") and indent < depth:
            depth = indent
            if loop := re.match(r"\s*(while|for)\b", line):
                yield loop[1], _at(place, place["line"] - above)
