"""What the loader's analysis means for each problem: whether it is run, and what it depends on."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import cast

from grader.core import hashing
from grader.core.result import Excerpt, Place, ProblemResult, describe_place
from grader.engine.plan import Plan, ProblemPlan
from grader.engine.reporting import unrun
from grader.sandbox.host.session import LoadFailure
from grader.sandbox.loader.analysis import OtherReading, StaticAnalysis

LoadFailures = dict[str, LoadFailure]  # by the key of the statement


class Dependencies:
    def __init__(self, plan: Plan, analysis: StaticAnalysis) -> None:
        self._entries = analysis["problems"]
        self._problems = plan.problems
        self.disturbers = {name for name, entry in self._entries.items() if entry["may_disturb"]}

    def readings(self, name: str) -> list[OtherReading]:
        return self._entries[name]["readings"]

    def with_callees(self, names: list[str]) -> list[str]:
        return [*names, *sorted({callee for name in names for callee in self.reached(name)} - set(names))]

    def self_contained_work(self, names: list[str]) -> str:
        """A hash of all the code that these problems run; empty if anything else could bear on them."""
        entries = [self._entries[name] for name in names]
        if any(e["may_disturb"] or e["readings"] or e["notes"] or not e["work"] for e in entries):
            return ""
        return " ".join(entry["work"] for entry in entries)

    def choices(self, results: list[ProblemResult]) -> list[str]:
        """Which definition was graded, where there were several and no other reading says otherwise."""
        return [text for r in results if "reading" not in r and (text := self._entries[r["name"]]["choice"])]

    def statements(self, name: str) -> list[str]:
        """Return the keys of the statements that a problem needs, after those of the problems that it calls."""
        callees = self.reached(name)
        names = [problem.name for problem in self._problems if problem.name in callees]
        return [key for other in [*names, name] for key in self._entries[other]["needs"]]

    def stuck_at(self, frames: list[Place]) -> Place | None:
        """The loop that was running, and not whichever of its lines happened to be."""
        loops = [loop for frame in frames for loop in _loops_around(frame, self._excerpt_at(frame))]
        endless = [place for keyword, place in loops if keyword == "while"]
        return endless[0] if endless else loops[-1][1] if loops else next(iter(frames), None)

    def code(self, name: str) -> list[Excerpt]:
        return self._entries[name]["code"]

    def reached(self, name: str, stop: Collection[str] = ()) -> set[str]:
        """The other problems that this one calls, however indirectly, without going through `stop`."""
        found, todo = {name}, [name]
        while todo:
            new = set(self._entries[todo.pop()]["calls"]) - found
            found |= new
            todo += new - set(stop)
        return found - {name}

    def replaceable(self, name: str, faulty: set[str]) -> list[str]:
        """Only earlier problems are stood in for, or functions defined in a circle would all pass."""
        names = [problem.name for problem in self._problems]
        if self._problems[names.index(name)].traits.is_guessable:
            return []
        earlier = [
            p.name
            for p in self._problems[: names.index(name)]
            if p.name in faulty and p.traits.can_be_stood_in_for
        ]
        reached = self.reached(name, stop=earlier)
        return [other for other in earlier if other in reached]

    def refusal(self, problem: ProblemPlan, replaced: Collection[str] = ()) -> ProblemResult | None:
        """The result of a problem that is not to be run."""
        entry = self._entries[problem.name]
        if not entry["attempted"]:
            return unrun(problem, "not_attempted", "It is not written yet.")
        if entry["fault"]:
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
        entry = self._entries[result["name"]]
        reached = self.reached(result["name"])
        result["calls"] = [problem.name for problem in self._problems if problem.name in reached]
        code = result["code"] = list(code or entry["code"])
        result["code_digest"] = hashing.sha256("".join(e["text"] for e in code), 12)
        result["notes"] += [note for note in entry["notes"] if note not in result["notes"]]
        if entry["tail"] and any(case["step"] == "present" for case in result["cases"]):
            result.update({"outcome": "error", "mistake": None, "hint": None, **entry["tail"]})
        elif result["outcome"] == "error" and not entry["fault"]:
            self._trace_error(result, load_failures)
        if result["outcome"] in ("error", "timeout", "out_of_memory") and code:
            place = result["place"] = result.get("place") or _at(code[0], code[0]["line"])
            if not any(_holds(excerpt, place) for excerpt in code):
                code += filter(None, [self._excerpt_at(place)])

    def broken_lines(self, results: list[ProblemResult]) -> Iterator[str]:
        """Flags for a line that is not Python and costs several problems."""
        costs = Counter(
            describe_place(place) for r in results if r.get("needs_broken_line") and (place := r.get("place"))
        )
        for where, count in costs.items():
            if count > 1:
                yield f"One line that is not Python costs {count} problems: {where}."

    def _trace_error(self, result: ProblemResult, load_failures: LoadFailures) -> None:
        entry = self._entries[result["name"]]
        for names, broken in entry["broken"]:
            if any(f"name {name!r} is not defined" in (result.get("message") or "") for name in names):
                where = describe_place(broken["place"])
                result["message"] = (
                    f"It needs a line that Python cannot read, at {where}: {broken['message']}"
                )
                result.update(
                    {"place": broken["place"], "mistake": None, "hint": None, "needs_broken_line": True}
                )
                return
        for failure in [load_failures[key] for key in entry["needs"] if key in load_failures][:3]:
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
    same_cell = (excerpt["file"], excerpt["cell"]) == (place["file"], place["cell"])
    return same_cell and 0 <= place["line"] - excerpt["line"] <= excerpt["text"].count("\n")


def _loops_around(place: Place, excerpt: Excerpt | None) -> Iterator[tuple[str, Place]]:
    """From the innermost outwards, by indentation."""
    lines, depth = (
        excerpt["text"].split("\n")[: place["line"] - excerpt["line"] + 1] if excerpt else [],
        math.inf,
    )
    for above, line in enumerate(reversed(lines)):
        indent = len(line) - len(line.lstrip())
        if line.strip()[:1] not in ("", "#") and indent < depth:
            depth = indent
            if loop := re.match(r"\s*(while|for)\b", line):
                yield loop[1], _at(place, place["line"] - above)
