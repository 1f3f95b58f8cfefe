"""Tells the sandbox how to load a submission to an imported assignment."""

from grader.loader.reader import Reader
from grader.notebooks.guest.analysis import analyse_notebooks
from grader.notebooks.guest.kernel import Kernel
from grader.notebooks.guest.submission import NotebookSubmission

READER = Reader(NotebookSubmission, analyse_notebooks, Kernel)
