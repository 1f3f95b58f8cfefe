"""The assignments on which the graders are compared. Each question is one cell, and is worth a point."""

import re
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).parents[1]
ANSWERS = Path(__file__).parent / "answers"


@dataclass
class Workload:
    name: str
    course: Path
    slips: dict[str, tuple[str, str]]  # by question: some right code, and the wrong code for it
    packages: tuple[str, ...]
    write_cases: str  # this and the next are scripts in children/
    call_directly: str
    sampler: str  # the question that draws random numbers
    spare_draws: str  # a statement that draws {count} numbers from the sampler's generator
    spreading_slips: tuple[str, ...] = ()  # the questions whose slip also makes their callers wrong

    def __post_init__(self) -> None:
        self.folder = self.course / "solutions" / self.name
        self.imports, *cells = (self.folder / "reference.py").read_text("utf-8").strip().split("\n\n\n")
        self.reference = {_name_of(source): source for source in cells}
        self.right_answers = {name: [source] for name, source in self.reference.items()}
        _, *others = (ANSWERS / f"{self.name}.txt").read_text("utf-8").strip().split("\n\n\n")
        for source in others:
            self.right_answers[_name_of(source)].append(source)
        self.checks = f"{self.name}_checks"


def _name_of(source: str) -> str:
    return re.findall(r"(?:def|class) (\w+)", source)[0]


SIX = Workload(
    "six",
    REPOSITORY / "benchmarks/course",
    {
        "fit_gaussian": ("/ len(X)", "/ (len(X) - 1)"),
        "log_density": (" + len(mu) * np.log(2 * np.pi)", ""),
        "fit_unigram": ("/ len(ids)", "/ size"),
        "fit_bigram": ("ids[:-1], ids[1:]", "ids[1:], ids[:-1]"),
        "kl_discrete": ("np.log(", "np.log2("),
        "sample_gaussian": ("(cov).T", "(cov)"),
    },
    ("numpy",),
    "write_cases.py",
    "call_directly.py",
    sampler="sample_gaussian",
    spare_draws="rng.random({count})",
)
PS3 = Workload(
    "ps3",
    REPOSITORY,
    {
        "gaussian_nll": ("0.5 * math.log(2 * math.pi) + ", ""),
        "gaussian_kl": (" - 1 - log_var", " - log_var"),
        "reparameterize": ("(0.5 * log_var)", "log_var"),
        "categorical_nll": ("chosen).mean()", "chosen).sum()"),
        "NeuralBigram": ("-(len(sentence) - 1) * ", "-"),
        "train_step": ("optimizer.zero_grad()", "pass"),
        "fit_by_gradient": ("log_sigma.exp().item()", "log_sigma.item()"),
    },
    ("numpy", "torch"),
    "write_ps3_cases.py",
    "call_ps3_directly.py",
    sampler="reparameterize",
    spare_draws="torch.rand({count})",
    spreading_slips=("categorical_nll",),
)
WORKLOADS = {workload.name: workload for workload in (SIX, PS3)}
