"""What `import` says at the end: what it converted, what is weaker, and what it could not do."""

from grader.author.importers.description import Description
from grader.author.importers.writer import Needs
from grader.author.notebooks.planning import Planned
from grader.author.verify.notebooks import failure_of
from grader.core.terminal import count, one_line


def summary(described: Description, tried: Planned, choices: Needs, name: str) -> str:
    places = {(p.name, test.name): test.where for p in described.problems for test in p.tests}
    weaker = [
        f"{places[problem.name, case.name]}: {problem.name}, {case.name}, at `{weak[0].splitlines()[0][:70]}`"
        for problem in tried.plan.problems
        for case in problem.cases
        if (weak := [trial.options["text"] for trial in case.trials if trial.options["is_weak"]])
    ]
    failing = [
        f"{places[problem, seen.case.name]}: {problem}, {seen.case.name}. {failure_of(seen)}"
        for problem, run in tried.reference.items()
        for seen in {seen.case.name: seen for seen in reversed(run.failures)}.values()
    ]
    converted = [
        f"{places[p.name, p.cases[0].name]}: {p.name}, {count(len(p.cases), 'test')}, {count(p.points, 'point')}"
        for p in tried.plan.problems
    ]
    converted += [
        f"{q.where}: {q.name}, marked by hand, {count(q.points, 'point')}" for q in described.written
    ]
    converted += [
        f"Beside the work: {', '.join(list(files)[:12])}" + ", ..." * (len(files) > 12)
        for files in (described.supplied, described.private)
        if files
    ]
    limit = f"A statement or a test's step may take {choices.seconds:g} s: `limits` in assignment.yaml."
    sections = {
        "Converted": converted,
        "Weaker, since what these tests expect goes into the sandbox with them": weaker,
        "Decided for you": [*described.changed, limit],
        "Not carried over": described.left_out,
        "The reference fails its own tests, so `verify` will too": failing,
    }
    lines = [
        line
        for title, items in sections.items()
        if items
        for line in ("", f"{title}:", *(f"  {one_line(i)}" for i in items))
    ]
    size = (
        f"{count(len(described.problems), 'problem')} and {count(len(described.written), 'written question')}"
    )
    return "\n".join(
        [
            f"Read {count(len(described.notebooks), 'notebook')} for {described.peer}.",
            *lines,
            "",
            f"Wrote solutions/{name}/ and assignments/{name}/: {size}, {count(tried.plan.max_score, 'point')}.",
            f"{len(places) - len(weaker)} of {count(len(places), 'test')} keep what they expect outside the sandbox.",
            f"Next: grader verify {name} && grader grade {name} SUBMISSIONS --out DIR",
        ]
    )
