"""Random downloads, adjustments, regrades and exports: the parts add up, and doing a step twice is as once."""

import random

import pytest
from classroom import CHECKS, HALF, NEARLY, RIGHT, answered, canvas

from grader.errors import UsageError
from grader.gradebook import published
from grader.gradebook.flags import RULES

SENDERS = {"1": "kingada", "2": "bergbo", "3": "diazcy"}
CODES = [RIGHT, NEARLY, HALF, answered(RIGHT), answered(NEARLY, "It is biased."), "print("]
ROSTERS = [canvas(), "id,name,group\n1,Ada King,A\n2,Bo Berg,A\n3,Cy Diaz,\n"]
HARDER = CHECKS.replace("dict(x=rng.normal(size=5))", "dict(x=np.ones((2, 3)))", 1)
ADJUSTMENTS = [
    *(
        {"problem": problem, "score": score}
        for problem in ("why", "mean", "total")
        for score in ("1.25", "2", "remove")
    ),
    *({"extension": extension} for extension in ("1 hour", "3 days", "2199-01-01", "remove")),
    *({"submitted": time} for time in ("2026-02-03 12:00", "2026-02-06 12:00", "remove")),
    *({"status": status} for status in ("excused", "dropped", "remove", "remove")),
    *({"accept": kind} for kind in ("unknown_time", "partners_differ", "stale_mark")),
]


class Week:
    """Each step makes its random choices, and gives the command that carries them out."""

    def __init__(self, desk, seed):
        self.desk, self.rng, self.uploads = desk, random.Random(seed), 0
        self.platform, self.professors = {}, set()

    def download(self):
        source = f"download{self.uploads}"
        for student in self.rng.sample(sorted(SENDERS), self.rng.randint(1, 2)):
            self.uploads += 1
            name = f"{SENDERS[student]}{self.rng.choice(['', '_LATE'])}_{student}_{self.uploads}_ps1.py"
            self.desk.write({f"{source}/{name}": self.rng.choice(CODES)})
        self.desk.write({"roster.csv": self.rng.choice(ROSTERS)})
        return lambda: self.desk.grade(source, roster="roster.csv")

    def regrade(self):
        self.desk.write({"solutions/ps1/checks.py": self.rng.choice([CHECKS, HARDER])})
        options = {
            "keep_scores": self.rng.random() < 0.6,
            "attempt": self.rng.choice([None, "latest", "first", "on-time"]),
            self.rng.choice(["void", "unvoid"]): ["variance.spread"],
        }
        return lambda: self.desk.grade(None, reason="Unfair", **options)

    def adjust(self):
        cells = self.rng.choice(ADJUSTMENTS) | {"student": self.rng.choice("123"), "reason": "Agreed"}
        return lambda: self.desk.adjust(f"{','.join(cells)}\n{','.join(cells.values())}\n")

    def export(self):
        if self.rng.random() < 0.3 and self.platform:
            changed = self.rng.choice(sorted(self.platform))
            self.platform[changed] = "9.87"
            self.professors.add(changed)
        content, include = canvas(**self.platform), self.rng.choice([[], ["missing", "awaiting_marks"]])

        def command():
            scores, said = self.desk.export("canvas", content, include)
            self.check_export(scores, said)
            self.platform |= {name.split()[0].lower(): score for name, score in scores.items()}
            return scores, said

        return command

    def check_export(self, scores, said):
        flags = self.desk.flags()
        for row in self.desk.table():
            sent, kinds = scores.get(row["name"]), flags.get(row["student"], [])
            if sent is None or kinds or not row["score"]:
                assert f"{row['student']} ({row['name']})" in said
            if sent is not None:
                assert sent == (row["score"] or {"missing": "0", "excused": "EX"}[row["status"]])
                assert not any(RULES[kind].holds for kind in kinds)
                assert row["name"].split()[0].lower() not in self.professors

    def check_sums(self):
        for row in self.desk.table():
            part = {
                name: float(row[name] or 0)
                for name in list(row)[3:7] + ["mean", "variance", "why", "kept", "adjustment"]
            }
            assert part["raw_score"] == pytest.approx(part["mean"] + part["variance"] + part["why"])
            assert self.desk.result(row["student"])["score"] == (part["score"] if row["score"] else None)
            if row["score"]:
                total = part["raw_score"] - part["penalty"] + part["kept"] + part["adjustment"]
                assert 0 <= part["score"] == pytest.approx(total)
                assert part["score"] <= 10

    def state(self):
        files = {
            p: p.read_bytes() for p in self.desk.out.rglob("*") if p.suffix in (".csv", ".html", ".json")
        }
        with self.desk.book() as book:
            logs = [(book.log(student), book.changes(student)) for student in SENDERS]
            return files, logs, published.exported(book, "canvas 88"), sorted(self.desk.out.glob("backups/*"))


def outcome(command):
    try:
        return command()
    except UsageError as error:  # such as a mark for work that was not handed in
        return str(error)


def live_a_week(desk, seed, steps):
    desk.set_late_policy()
    week = Week(desk, seed)
    week.download()()
    for step in week.rng.choices(
        [week.download, week.regrade, week.adjust, week.export], [2, 2, 6, 3], k=steps
    ):
        command = step()
        first = outcome(command)
        week.check_sums()
        state = week.state()
        again = outcome(command)
        assert week.state() == state, step.__name__
        assert step != week.export or again == first


@pytest.mark.slow
def test_the_parts_add_up_and_repeating_a_step_changes_nothing(desk):
    live_a_week(desk, seed=1, steps=30)
