"""Random terms, beside a plain model of the policy that shares no code with the product."""

import random
from dataclasses import dataclass
from datetime import datetime, timedelta
from fractions import Fraction
from itertools import combinations

import pytest
import yaml
from terms import Work, late_policy

from grader.term.totals import best_mean

START, DAY = datetime(2026, 1, 5, 23, 59), 24 * 60
NAMES = ["Wei Li", "Wei Li", "Ana Silva", "Jonas Berg", "Mira Okafor", "Kofi Rao"]


@dataclass
class Assignment:
    name: str
    due: int  # as all times here, in minutes from START
    points: int
    per_day: int
    cap: int
    grace: int


@dataclass
class Piece:
    raw: int | None
    at: int
    unmarked: bool
    extension: int = 0  # minutes
    override: int | None = None
    excused: bool = False


def model(policy, assignments, pieces, extra):
    """One student's scores, slip days left and total, and whether it is provisional."""
    left, scores, shares, provisional = policy["slip_days"], {}, [], False
    for one in sorted(assignments, key=lambda one: one.due):
        piece, weight = pieces[one.name], policy["weights"][one.name]
        if piece.excused:
            scores[one.name] = None
            continue
        score = piece.override or 0
        if piece.raw is not None and piece.override is None:
            over, days = piece.at - one.due - piece.extension - extra, 0
            while over > one.grace and days * DAY < over:
                days += 1
            spent = min(days, left, policy.get("slip_days_each", 99))
            full, reduced = (min(one.cap, one.per_day * charged) for charged in (days, days - spent))
            if reduced < full and (piece.raw or piece.unmarked):
                left, full = left - spent, reduced
            score = piece.raw * Fraction(100 - full, 100)
            provisional |= piece.unmarked and weight > 0
        scores[one.name] = score
        shares += [(100 * Fraction(score) / one.points, weight)] if weight else []
    return scores, left, every_way(shares, policy["drop_lowest"]), provisional


def every_way(shares, drop):
    sizes = range(max(1, len(shares) - drop), len(shares) + 1)
    choices = [kept for size in sizes for kept in combinations(shares, size)]
    return max((sum(p * w for p, w in kept) / sum(w for _, w in kept) for kept in choices), default=None)


def time(minutes):
    return (START + timedelta(minutes=minutes)).isoformat()


class RandomTerm:
    """On Moodle, which deals its numbers out anew for each assignment. Two share a name, and one changes hers."""

    def __init__(self, term, rng):
        self.term, self.rng, self.pieces, self.ids = term, rng, [{} for _ in NAMES], {}
        dues = rng.sample(range(0, 50 * DAY, DAY), rng.randint(2, 5))
        self.assignments = [
            Assignment(f"ps{n}", due, *map(rng.choice, [(10, 40), (0, 10, 10, 25), (20, 50, 100), (0, 15)]))
            for n, due in enumerate(dues)
        ]
        for one in self.assignments:
            self.ids[one.name] = rng.sample(range(100, 100 + len(NAMES)), len(NAMES))
            self.hand_in(one)
        self.choose_policy()

    def hand_in(self, one):
        """Again, it is a regrade."""
        rng, works = self.rng, []
        for student, name in enumerate(NAMES):
            raw = rng.choice([0, *rng.choices(range(1, one.points), k=6)])
            at = one.due + rng.choice([-90, 0, 15, 16, DAY, DAY + 1, *rng.choices(range(6 * DAY), k=4)])
            piece = Piece(raw if rng.random() < 0.85 else None, at, rng.random() < 0.1)
            piece = self.pieces[student].setdefault(one.name, piece)
            piece.raw = None if piece.raw is None else raw
            name = "Ana Costa" if student == 2 and one.due > 20 * DAY else name
            ids = f"{self.ids[one.name][student]} s{student}@example.edu"
            works.append(Work(ids, name, piece.raw, time(piece.at), piece.unmarked))
        policy = late_policy(time(one.due), one.per_day, one.cap, one.grace)
        self.term.fill(one.name, works, policy, one.points, "moodle")

    def choose_policy(self):
        rng = self.rng
        self.extra = [rng.choice([0, 0, 0, 12, 48]) for _ in NAMES]
        self.policy = {"slip_days": rng.choice([0, 2, 3, 6]), "drop_lowest": rng.randint(0, 2)}
        self.policy["weights"] = {one.name: rng.choice([0, 1, 1, 2, 7]) for one in self.assignments} | {
            "ps0": 3
        }
        self.policy |= rng.choice([{}, {"slip_days_each": rng.randint(1, 2)}])
        given = {
            f"s{student}@example.edu": f"{hours} hours" for student, hours in enumerate(self.extra) if hours
        }
        self.term.total(yaml.safe_dump(self.policy | {"accommodations": given}))

    def adjust(self, one):
        """`grader term` is not run after it, since the term must follow by itself."""
        rows = ["student,reason,extension,status,problem,score"]
        for student in self.rng.sample(range(len(NAMES)), 3):
            piece, start = self.pieces[student][one.name], f"{self.ids[one.name][student]},why,"
            kind = self.rng.choice(["extension", "extension", "excused", "override"])
            if kind == "extension":
                piece.extension = self.rng.choice([6, 24, 72]) * 60
                rows.append(f"{start}{piece.extension // 60} hours")
            elif kind == "excused":
                piece.excused = not piece.excused
                rows.append(f"{start},{'excused' if piece.excused else 'remove'}")
            else:
                piece.override = self.rng.randint(0, one.points)
                rows.append(f"{start},,total,{piece.override}")
        self.term.adjust(one.name, "\n".join(rows))

    def compare(self):
        table = self.term.table()
        assert len(table) == len(NAMES)
        for student, pieces in enumerate(self.pieces):
            row = table[f"s{student}@example.edu"]
            scores, left, total, provisional = model(
                self.policy, self.assignments, pieces, self.extra[student] * 60
            )
            got = {key: float(row[key]) if row[key] else None for key in (*scores, "slip_days_left", "total")}
            assert got == pytest.approx(scores | {"slip_days_left": left, "total": total}, abs=0.0051)
            assert (row["status"] == "provisional") == provisional
            for name, score in scores.items():
                own = self.term.column("score", f"{name}/grades.csv")[str(self.ids[name][student])]
                assert float(own or 0) == pytest.approx(score or 0)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.slow
def test_a_random_term_agrees_with_the_model_after_every_change(term, seed):
    rng = random.Random(seed)
    made = RandomTerm(term, rng)
    made.compare()
    for _ in range(3):
        made.adjust(rng.choice(made.assignments))
        made.compare()
    made.hand_in(rng.choice(made.assignments))
    term.total()
    made.compare()
    made.choose_policy()
    made.compare()
    files = {path: path.stat().st_mtime_ns for path in term.folder.rglob("*.[ch]*") if path.is_file()}
    assert "moved" not in term.total()
    assert files == {path: path.stat().st_mtime_ns for path in files}


def test_dropping_finds_the_best_of_every_way():
    rng = random.Random(0)
    for _ in range(500):
        shares = [
            (rng.choice([0, 100, rng.uniform(0, 100)]), rng.choice([1, 1, 2, 0.3, 50])) for _ in range(7)
        ]
        drop = rng.randint(0, 8)
        mean, kept = best_mean(dict(enumerate(shares)), drop)
        assert mean == pytest.approx(every_way(shares, drop))
        assert mean == pytest.approx(every_way([shares[at] for at in kept], 0))
