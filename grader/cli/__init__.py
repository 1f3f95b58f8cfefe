"""Builds the `grader` command.

A command parses its arguments, calls one function and prints. Each imports what it needs when it runs, so `--help`
is instant.
"""

import atexit
import gc
import importlib
import io
import os
import pkgutil
import sys
from typing import TYPE_CHECKING

from grader.errors import GraderError

if TYPE_CHECKING:
    import typer

INTERRUPTED = 130


def build_app() -> "typer.Typer":
    """Return the Typer application, with the commands of every module in this package."""
    import typer  # Here, where `main` hears a Ctrl-C.

    app = typer.Typer(
        help="Check, submit and grade numeric problem sets.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    # Every module here that has an `app` adds its commands. A hand-out holds only the student's.
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    for name in sorted(names, key=lambda name: (name != "student", name != "ta", name)):
        if commands := getattr(importlib.import_module(f"{__name__}.{name}"), "app", None):
            app.add_typer(commands)
    return app


def _what_to_install(module: str) -> str:
    """Return the advice for a missing package: most often, no environment is active."""
    home = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    requirements = os.path.join(home, "requirements.txt")
    if os.path.exists(requirements):  # this is a hand-out's copy of the grader
        what = f'-r "{requirements}"'
    elif os.path.exists(os.path.join(home, "pyproject.toml")):
        what = f'-e "{home}"'
    else:
        what = module.partition(".")[0]
    return (
        f"This Python ({sys.executable}) does not have {module}. If you made an environment, activate it first, "
        f"as in: source .venv/bin/activate\nOtherwise run: python -m pip install {what}"
    )


def main() -> None:
    """Run the command, and report an error that the user can fix as one sentence."""
    _prepare_process()
    try:
        build_app()(prog_name="grader")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except GraderError as error:
        _fail(str(error), error.exit_status)
    except ModuleNotFoundError as error:
        _fail(_what_to_install(error.name or "a package"), 2)
    except OSError as error:
        _fail(f"{error.filename or 'A file'} cannot be used: {error.strerror or error}.", 2)


def _fail(message: str, status: int) -> None:
    print(message, file=sys.stderr)
    sys.exit(status)


def _prepare_process() -> None:
    """Spare the process needless work, and make printing replace what the terminal cannot encode."""
    gc.set_threshold(50_000)  # Imports, syntax trees and results make many objects, and little garbage.
    atexit.register(gc.freeze)  # A last search for garbage would free only what the system frees anyway.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # It would look through every installed package.
    # Work is spread over processes, where idle BLAS threads would only spin.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
