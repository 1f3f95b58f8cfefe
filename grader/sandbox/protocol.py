"""Defines what the judge sends to a sandboxed process.

A process is started with a `Setup`, gets one `LoadRequest`, and then any number of `CallRequest`s. What it sends back
has no type here, since student code can write any message: `sandbox.host.calls` checks each part.
"""

from typing import TYPE_CHECKING, Any, Literal, TypedDict

from grader.core import wire
from grader.core.result import Files

if TYPE_CHECKING:
    from grader.sandbox.guest.objects import Inspection

REPLY_OVERHEAD = 256 * 1024  # room in a reply for the texts that go with a value


class Setup(TypedDict):
    """How a new interpreter is to load packages and confine itself."""

    grader: str  # the file of this package's __init__.py
    path: list[str]  # its sys.path
    packages: list[str]  # the modules to import at once
    reader: str  # the module whose READER loads a submission
    readable: list[str]
    folders: str  # the folder that holds every working folder
    seconds: float
    memory: int  # in bytes
    judge: int  # the judge's process id
    forks: bool  # whether it forks for each submission, or serves one itself
    descriptor: int  # of its connection to the judge


class LoadRequest(TypedDict):
    """Which submission to load, and how."""

    files: Files
    spec: dict[str, Any]  # the fields of a LoaderSpec
    analyse: bool  # whether the judge still lacks the analysis
    analysis_only: bool  # run none of the code
    only: list[str] | None  # the answers to load, if not all
    reading: list[int] | None  # the statements to run, if not those that the answers plainly need
    skip: list[str]  # the keys of statements that never returned in an earlier process
    replaced: dict[str, list[str]]  # the problems that the reference answers, each with its parameters
    max_bytes: int  # of a call to a stand-in
    output: float  # how many characters a call may print


class CallOptions(TypedDict, total=False):
    """How a call is made, and what of it comes back. A plan stores these keys."""

    read: bool  # the target is a value, and is not called
    member: str  # it is this attribute of the target that is meant
    edited: str  # source that defines another version of the target
    keywords: dict[str, Any]  # more arguments
    names: list[str]  # of the arguments; `around`, `prints` and the options for objects need them
    seed: int  # for the global generators; without it they go on from the last call
    torch_seed: int  # for torch's, if that is another
    catch: str  # the name of the exception that is due
    around: wire.Code  # a judge's function that makes the call
    prints: bool  # what the call prints is its result
    types: int  # how much of the result's type is sent: a `Keep`
    keep: Literal["always", "objects"]  # the result, or what in it is not data, stays behind a handle
    record: bool  # a dataclass that is returned is sent as a dict
    objects: dict[str, Any]  # recipes for the arguments that are objects, by name
    shown: list[str]  # what of those objects is a part of the result
    inspection: "Inspection"  # what else is done with those objects
    like: list[str]  # the call is a stand-in's, and its arguments are put into these forms


class CallRequest(CallOptions):
    """One call to an answer."""

    target: str | wire.Handle  # a problem's name, or an object that an earlier call left behind
    arguments: list[Any]
    max_bytes: int  # the most that the result may weigh
