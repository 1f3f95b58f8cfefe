"""Where the peers run: a virtual environment of their own, and the cases that their tests read."""

import os
import sys
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from benchmarks.measure import Cost, run
from benchmarks.workloads import Workload

CHILDREN = Path(__file__).parent / "children"
VENV = Path(os.environ.get("PEERS_VENV") or Path(__file__).parent / ".venv-peers")
PEERS = ("pytest", "nbgrader", "otter-grader", "ipykernel")


def install(packages: tuple[str, ...] = ("numpy",)) -> None:
    """The peers get the same Python and `packages` as this grader. One given by PEERS_VENV is used as it is."""
    if "PEERS_VENV" in os.environ:
        return
    requirements = [*PEERS, *(f"{name}=={version(name).partition('+')[0]}" for name in packages)]
    install_apart(VENV, requirements)


def install_apart(venv: Path, requirements: list[str]) -> None:
    """Make a virtual environment with these requirements, unless it is there already."""
    stamp = venv / "installed"
    wanted = " ".join([sys.version, *requirements])
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing the peers in {venv}", file=sys.stderr)
        run(sys.executable, "-m", "venv", "--clear", venv)
        run(venv / "bin" / "python", "-m", "pip", "install", *requirements)
        stamp.write_text(wanted)


def installed_version(name: str, venv: Path = VENV) -> str:
    (found,) = venv.glob(f"lib/*/site-packages/{name.replace('-', '_')}-*.dist-info")
    return found.stem.split("-")[1]


@dataclass
class Environment:
    folder: Path
    workload: Workload

    def write_cases(self) -> None:
        """Done once and not timed, so that no peer pays for making inputs or for running the reference."""
        run(
            sys.executable,
            CHILDREN / self.workload.write_cases,
            self.folder,
            env={"PYTHONPATH": str(self.workload.folder)},
        )

    def run(
        self,
        program: str,
        *arguments: str | Path,
        cwd: Path,
        statuses: tuple[int, ...] = (0,),
        env: dict[str, str] | None = None,
    ) -> Cost:
        """`program` is one of the peers' commands, or an absolute path."""
        variables = (env or {}) | {
            "PATH": f"{VENV / 'bin'}:/usr/bin:/bin",
            "PYTHONPATH": str(CHILDREN),
            "CASES": str(self.folder),
            "CHECKS": self.workload.checks,
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",  # or pytest would pay for the other peers' plugins
            "IPYTHONDIR": str(self.folder / "ipython"),
            "JUPYTER_CONFIG_DIR": str(self.folder / "jupyter"),
            "JUPYTER_DATA_DIR": str(self.folder / "jupyter"),
        }
        return run(VENV / "bin" / program, *arguments, cwd=cwd, env=variables, statuses=statuses)
