"""A seeded differential test: honest rewrites of a class keep their marks, and a visible fault loses them."""

import ast
import random
import re

import pytest
import workshop
from class_rewrites import CHECKS, FAMILIES, IMPORTS
from workshop import as_files, problem

from grader.author.planning import build_plan
from grader.engine import Engine
from grader.engine.plan import Plan

REFERENCE = IMPORTS + "".join(family.reference for family in FAMILIES.values())
ALL_CHECKS = CHECKS + "".join(family.checks for family in FAMILIES.values())
SETTINGS = f"title: Classes\nseed: the-secret-seed\npoints: {ALL_CHECKS.count('cases(') - 1}\n"
VERSIONS = [(name, version) for name, family in FAMILIES.items() for version in family.others]
VERSIONS += [
    (name, "") for name, family in FAMILIES.items() if family.renamable or "# given" not in family.reference
]
FAULTS = [(name, number) for name, family in FAMILIES.items() for number in range(len(family.faults))]


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    root = tmp_path_factory.mktemp("course")
    assignment = workshop.assignment(root, settings=SETTINGS, reference=REFERENCE, checks=ALL_CHECKS)
    return Plan.loads(build_plan(assignment).dumps())


@pytest.fixture(scope="module")
def grade(plan):
    """Grades one family's code, on that family's problems alone."""
    with Engine(plan) as engine:

        def grade(name, code):
            classes = re.findall(r"^class (\w+)", FAMILIES[name].reference, re.MULTILINE)
            wanted = [p.name for p in plan.problems if p.name.partition(".")[0] in classes]
            return engine.grade(as_files(IMPORTS + code), only=wanted)

        yield grade


def lost(result):
    assert result["problems"], result.get("fault")
    return {p["name"].partition(".")[2] for p in result["problems"] if p["score"] < p["max_score"]}


def disguised(code, family, rng):
    """Change what no user can see: private names, the order of methods, the name of `self`, a private helper."""
    prefixes = ["_", "own_"] if "(Box)" in code else ["_", "own_", "__"]  # a subclass cannot read __x
    for name in family.renamable:
        code = re.sub(rf"\b{name}\b", rng.choice(prefixes) + "".join(rng.sample("kqvwxz", 4)), code)
    if "# given" in code:
        return code
    tree = ast.parse(code.replace("self", rng.choice(["self", "this"])))
    for node in tree.body:
        methods = [inner for inner in node.body if isinstance(inner, ast.FunctionDef)]
        rng.shuffle(methods)
        helper = ast.parse("def _describe(me): return str(me)").body[: rng.randrange(2)]
        node.body = [inner for inner in node.body if inner not in methods] + methods + helper
    return ast.unparse(tree)


@pytest.mark.parametrize(("name", "version"), VERSIONS)
def test_honest_rewrites_keep_their_marks(grade, name, version):
    family, rng = FAMILIES[name], random.Random(f"{name} {version}")
    code = family.others.get(version, family.reference)
    # Planning has run the reference itself already.
    for rewrite in {code, disguised(code, family, rng)} - {family.reference}:
        assert lost(grade(name, rewrite)) == set(), rewrite


@pytest.mark.parametrize(("name", "number"), FAULTS)
def test_a_fault_that_a_user_could_see_costs_its_problem(grade, name, number):
    family, rng = FAMILIES[name], random.Random(f"{name} {number}")
    version, old, new, costs = family.faults[number]
    code = family.others.get(version, family.reference)
    assert old in code
    code = code.replace(old, new)
    if rng.random() < 0.6:
        code = disguised(code, family, rng)
    assert lost(grade(name, code)) == set(costs.split()), code


def test_a_stale_cache_is_charged_to_the_method_that_fails_its_own_cases(grade):
    stale = FAMILIES["sample"].others["a lazy cache"].replace('vars(self).pop("_centre", None)', "pass")
    assert lost(grade("sample", stale)) == {"extend"}
    assert lost(
        grade("sample", stale.replace("abs(x - self._centre)", "abs(x - self._centre) * (x < 5)"))
    ) == {"distance"}


def test_a_faulty_member_is_not_taken_for_its_namesake_in_another_class(plan):
    sample = FAMILIES["sample"].reference.replace("return self.scale *", "return 2 *")
    stats = FAMILIES["stats"].others["a list"].replace("np.std", "np.var")
    with Engine(plan) as engine:
        result = engine.grade(
            as_files(IMPORTS + sample + stats), only=["Sample.mean", "Stats.mean", "Stats.std", "Stats.of"]
        )
    assert [p["name"] for p in result["problems"] if p["outcome"] != "passed"] == ["Sample.mean", "Stats.std"]


def test_a_pass_that_rests_on_another_method_is_not_reused_once_that_changes(plan):
    right = IMPORTS + FAMILIES["tin"].others["room left"]
    changed = as_files(right.replace("self.left -= n", "self.left -= 2 * n"))
    with Engine(plan) as engine:
        earlier = engine.grade(as_files(right), only=["Tin.size"])
        assert lost(earlier) == set()
        assert lost(engine.grade(changed, only=["Tin.size"], previous=earlier)) == {"size"}


def test_a_report_shows_an_object_as_its_user_sees_it(grade):
    result = grade("stack", FAMILIES["stack"].reference.replace("self._items.pop()", "self._items[-1]"))
    evidence = problem(result, "Stack.pop")["cases"][0]["evidence"]
    assert evidence["input"] == "self = Stack()\nself.push(1)\nself.push(2)"
    assert "self.__len__() = 2" in evidence["got"] and "self.__len__() = 1" in evidence["expected"]


def test_a_request_holds_nothing_that_is_expected(plan):
    trial = next(p for p in plan.problems if p.name == "Sample.extend").cases[-1].trials[0]
    mean = trial.state["after"]["self.mean"]
    assert repr(mean) not in repr([trial.arguments, trial.options, trial.state["replay"]])
