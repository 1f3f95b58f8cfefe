"""Defines the errors that a command reports as one sentence, without a traceback."""


class GraderError(Exception):
    exit_status = 1


class UsageError(GraderError):
    """A wrong call or unusable input. The message names the file, the cause and the fix."""

    exit_status = 2


class AuthorError(GraderError):
    """A fault in an assignment's own code. The message names the file and line. It withholds grades."""


class LocatedError(AuthorError):
    """An AuthorError whose message already starts with its place in the author's files."""


class SandboxError(GraderError):
    """The sandbox itself failed, through no fault of the student's. It withholds that grade."""
