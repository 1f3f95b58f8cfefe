"""Makes up a PS1 class: honest students who choose their answers apart, and copiers who disguise one of theirs."""

import ast
import copy
import random
import re
from dataclasses import dataclass
from pathlib import Path

from benchmarks.copying import edits

REFERENCE = Path(__file__).parents[2] / "solutions/ps1/reference.py"
IMPORTS = "import itertools\nimport math\nfrom collections import Counter, defaultdict\n\nimport numpy as np\n\nSTART = -1"
_CHOICE = re.compile(r"<<((?:(?!<<|>>).)*)>>", re.DOTALL)
SYNONYMS = {
    line.split()[0]: line.split()
    for line in [
        "total s acc result ll running",
        "result out res output ans",
        "diff centered delta Xc dev",
        "sent s sentence seq",
        "word w token tok",
        "counts cnt freq C tally",
        "mask nz idx support pos",
        "gram key g ng",
        "probs ps pr vals",
        "value v xi val",
        "quad maha mahal dist",
        "logdet log_det ld",
        "inv cov_inv precision P",
        "i r ii t",
    ]
}
COMMENTS = [
    "compute the result",
    "from the formula",
    "avoid log(0)",
    "TODO: check",
    "see the notes",
    "edge case",
]

_LIGHT = [edits.reorder]
_REWRITTEN = [*_LIGHT, edits.use_methods, edits.swap_operands, edits.spell_out, edits.name_parts]
_HEAVY = [*_REWRITTEN, edits.index_loops, edits.while_loops, edits.pad, edits.move_to_helper]
DISGUISES: dict[str, tuple[list[edits.Edit], float]] = {  # with the share of the answers that is copied
    "renamed": ([], 1),
    "reordered": (_LIGHT, 1),
    "padded": ([*_LIGHT, edits.pad], 1),
    "rewritten": (_REWRITTEN, 1),
    "restructured": (_HEAVY, 1),
    "half, reordered": (_LIGHT, 1 / 2),
    "half, restructured": (_HEAVY, 1 / 2),
    "a third, reordered": (_LIGHT, 1 / 3),
    "unfinished, reordered": (_LIGHT, 1),
    "unfinished, restructured": (_HEAVY, 1),
}
Answers = dict[str, ast.FunctionDef]


@dataclass
class MadeUpClass:
    files: dict[str, str]  # by student
    planted: dict[frozenset[str], str]  # each pair's disguise
    blank: str  # the hand-out's text


def make_class(honest: int, copies: int, seed: int) -> MadeUpClass:
    rng, maker = random.Random(seed), _Maker()
    ids = [f"s{number:04}" for number in rng.sample(range(honest + copies), honest + copies)]
    work = {student: maker.honest(rng, unfinished=at % 6 == 0) for at, student in enumerate(ids[:honest])}
    sources = {short: [s for at, s in enumerate(work) if (at % 6 == 0) == short] for short in (True, False)}
    planted, files = {}, {student: maker.script(answers, rng, False) for student, answers in work.items()}
    for at, student in enumerate(ids[honest:]):
        kind = list(DISGUISES)[at % len(DISGUISES)]
        source = sources[kind.startswith("unfinished")].pop()
        changes, share = DISGUISES[kind]
        answers = maker.honest(rng, unfinished=False) if share < 1 else {}
        for name in rng.sample(list(work[source]), round(share * len(work[source]))):
            answers[name] = copy.deepcopy(work[source][name])
            for change in changes:
                change(answers[name], rng)
            edits.rename(answers[name], lambda old: f"{rng.choice('abcuvw')}_{rng.randrange(99)}", True)
        files[student] = maker.script(answers, rng, shuffled=bool(changes))
        planted[frozenset((source, student))] = kind
    return MadeUpClass(files, planted, maker.script({}, rng, False))


class _Maker:
    def __init__(self) -> None:
        text = Path(__file__).with_name("ps1_answers.txt").read_text(encoding="utf-8")
        parts = (part.strip().partition("\n") for part in text.split("\n## ")[1:])
        self.approaches = {name: bodies.split("\n--\n") for name, _, bodies in parts}
        nodes = ast.parse(REFERENCE.read_text(encoding="utf-8")).body
        self.stubs = {
            n.name: n for n in nodes if isinstance(n, ast.FunctionDef) and n.name in self.approaches
        }

    def honest(self, rng: random.Random, unfinished: bool) -> Answers:
        """Make up one student's answers. Their habits run through all of them, so they are not independent."""
        slips = rng.choice([0.15, 0.3] if unfinished else [0, 0.02, 0.05, 0.15])
        taste, names = rng.choice([0.2, 1, 5]), {old: _popular(new, rng) for old, new in SYNONYMS.items()}
        habits = [h for h in (edits.use_methods, edits.name_parts, edits.spell_out) if rng.random() < 0.4]
        floats, answers = rng.random() < 0.3, {}
        for name in list(self.stubs)[: rng.randint(6, 14) if unfinished else None]:
            bodies = self.approaches[name]
            weights = [(taste if "for " in body else 1) / rank for rank, body in enumerate(bodies, 1)]
            (body,) = rng.choices(bodies, weights)
            while _CHOICE.search(body):
                body = _CHOICE.sub(lambda found: _choose(found[1].split("|"), slips, rng), body)
            function = answers[name] = copy.copy(self.stubs[name])
            function.args, function.body = copy.deepcopy(function.args), ast.parse(body).body
            for habit in habits:
                habit(function, rng)
            if floats and ast.unparse(function.returns) == "float":
                edits.wrap_in_float(function, rng)
            edits.rename(function, lambda old: names.get(old, old), False)
        return answers

    def script(self, answers: Answers, rng: random.Random, shuffled: bool) -> str:
        talkative, keeps_docstrings = rng.choice([0, 0.05, 0.2]), not answers or rng.random() < 0.8
        indent, texts = rng.choice(["    ", "    ", "  "]), []
        for name, stub in self.stubs.items():
            function = copy.copy(answers.get(name, stub))
            body = function.body if name in answers else ast.parse("raise NotImplementedError").body
            function.body = [stub.body[0], *body] if keeps_docstrings else body
            lines = ast.unparse(function).split("\n")
            for at in range(len(lines) - sum(ast.unparse(node).count("\n") + 1 for node in body), len(lines)):
                comment = rng.choice(COMMENTS)
                if rng.random() < talkative:
                    lines[at] += f"  # {comment}"
            texts.append(
                re.sub(r"(?m)^(?:    )+", lambda found: indent * (len(found[0]) // 4), "\n".join(lines))
            )
        return "\n\n\n".join([IMPORTS, *(rng.sample(texts, len(texts)) if shuffled else texts)]) + "\n"


def _popular(options: list[str], rng: random.Random) -> str:
    return rng.choices(options, [1 / rank for rank in range(1, len(options) + 1)])[0]


def _choose(options: list[str], slips: float, rng: random.Random) -> str:
    wrong = [option[1:] for option in options if option.startswith("!")]
    right = [option for option in options if not option.startswith("!")]
    return _popular(wrong if wrong and rng.random() < slips else right, rng)
