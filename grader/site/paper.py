"""Decides what a new upload keeps of the attempt before it, so that code, pages and results can come apart."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePosixPath

from grader.core.files import CHOICE_SUFFIX, CODE
from grader.core.result import Files, ProblemResult, Result
from grader.engine.paper_files import is_pdf, questions_named, split
from grader.engine.unpack import Upload as Unpacked
from grader.loader.result_files import find_result_files, handed_in

KEPT_FOLDER = "earlier/"  # holds the kept pages whose names the new upload has too


def kept_files(
    earlier: Unpacked, new: Unpacked, questions: Sequence[str], removed: Collection[str] | None
) -> Files:
    """Return the files of the earlier attempt that the new upload neither replaces nor removes.

    `removed` is None for an ordinary upload, whose pages replace the earlier ones for the same questions. The
    form for pages gives it, and there a photograph is added to the others.
    """
    (old_code, old_paper), (new_code, new_paper) = split(earlier.files), split(new.files)
    kept: Files = {}
    if earlier.has_code and not new.has_code:
        # A photograph may be among the code's data too, and there it must not outlive its removal.
        kept = {path: content for path, content in old_code.items() if path not in old_paper}
    replaced = _replaced(old_paper, new_paper, new_code, questions, adds_photographs=removed is not None)
    gone = {*replaced, *(removed or ())}
    for path, content in old_paper.items():
        if path in gone or content in new_paper.values():
            continue
        while path in new_paper or path in kept:
            path = KEPT_FOLDER + path
        kept[path] = content
    return kept


def with_kept_results(kept: Files, earlier: Unpacked, new: Unpacked, wanted: Collection[str]) -> Files:
    """Return the kept files with each earlier trained result that the new upload lacks, under its plain name."""
    versions = {name: find_result_files(name, earlier.files, wanted) for name in wanted}
    kept = {path: kept[path] for path in kept if not any(path in paths for paths in versions.values())}
    lacking = handed_in(wanted, earlier.files) - handed_in(wanted, new.files)
    return kept | {name: earlier.files[versions[name][0]] for name in sorted(lacking)}


def _replaced(
    old_paper: Files, new_paper: Files, new_code: Files, questions: Sequence[str], adds_photographs: bool
) -> list[str]:
    """Return the earlier files whose place a new one takes."""
    replacing = list(new_paper)
    if adds_photographs:
        replacing = [path for path in new_paper if is_pdf(path) or path.endswith(CHOICE_SUFFIX)]
    has_notebook = any(path.lower().endswith(".ipynb") for path in new_code)
    return [
        old for old in old_paper if any(_replaces(new, old, questions, has_notebook) for new in replacing)
    ]


def _replaces(new: str, old: str, questions: Sequence[str], has_notebook: bool) -> bool:
    if new.endswith(CHOICE_SUFFIX) or old.endswith(CHOICE_SUFFIX):
        return new.endswith(CHOICE_SUFFIX) and old.endswith(CHOICE_SUFFIX)
    if named := questions_named(old, questions):
        return set(named) <= set(questions_named(new, questions))
    if not is_pdf(old) or not is_pdf(new) or questions_named(new, questions):
        return False  # Phones give different photographs the same name.
    # A PDF that comes with a notebook may be only its export.
    return not has_notebook or PurePosixPath(new).name == PurePosixPath(old).name


def adds_work(result: Result, filename: str, kept: Collection[str], result_files: Mapping[str, str]) -> bool:
    """Return whether an upload has any work of its own. A blank hand-out or a damaged file must replace nothing."""
    own_pages = [page for page in result.get("paper", []) if page["file"] not in kept]
    if filename.endswith(CHOICE_SUFFIX) or any(page.get("fault") in (None, "no_extra") for page in own_pages):
        return True
    attempted = {problem["name"] for problem in result["problems"] if _is_typed(problem)}
    if any(file not in kept for name, file in result_files.items() if name in attempted):
        return True
    return not any(map(CODE.search, kept)) and bool(attempted - result_files.keys())


def _is_typed(problem: ProblemResult) -> bool:
    answer = problem.get("answer")
    return bool(answer["text"]) if answer else problem["outcome"] != "not_attempted"
