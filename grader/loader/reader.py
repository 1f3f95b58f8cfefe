"""Defines the three steps by which the sandbox loads a submission."""

from collections.abc import Callable
from typing import NamedTuple

from grader.loader.analysis import StaticAnalysis, analyse
from grader.loader.execute import Execution
from grader.loader.submission import Submission


class Reader(NamedTuple):
    """The steps that load a submission. Each form has one, as READER in the module that `Form.reader` names."""

    parse: type[Submission]
    analyse: Callable[..., StaticAnalysis]  # takes what `parse` made
    execute: type[Execution]


READER = Reader(Submission, analyse, Execution)
