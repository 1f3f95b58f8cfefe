"""Backs up and restores a whole term or one assignment in it, for `grader backup` and `grader restore`."""

import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock

from grader.core.files import atomic_write
from grader.core.terminal import count
from grader.errors import UsageError
from grader.gradebook import Gradebook, backups, database
from grader.gradebook.database import PRIVATE_FILE, Damaged
from grader.gradebook.schema import GRADEBOOK
from grader.grading import folder as graded
from grader.grading.summary import section
from grader.site import people, requests, tables, uploads
from grader.term.folders import (
    REMOVED,
    folder_of,
    graded_in,
    is_graded,
    move_to_removed,
    require_term,
)
from grader.term.following import follow, term_of
from grader.term.schema import TERM, take_serve_lock
from grader.term.store import TermStore

_UNREADABLE_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)


def back_up_term(term: Path, out: Path) -> list[str]:
    """Copy every database of a term into one private zip. The site may be running."""
    require_term(term)
    if not TermStore.is_in(term) and not graded_in(term):
        raise UsageError(f"{term} is not a term. Give the folder that holds each assignment's graded folder.")
    if out.exists() and not _is_archive(out):
        raise UsageError(
            f"{out} exists and is not a backup of a term. Give --out a new file, such as term.zip."
        )
    folders = graded_in(term)
    with ExitStack() as stack:
        store = None
        if TermStore.is_in(term):
            store = stack.enter_context(TermStore(term))
            for name in store.assignments():
                folder_of(term, name)
        partial = stack.enter_context(atomic_write(out))
        partial.touch(mode=PRIVATE_FILE)
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=out.parent)))
        archive = stack.enter_context(zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1))
        removed = [folder for parent in sorted((term / REMOVED).glob("*")) for folder in graded_in(parent)]
        for folder in folders + removed:
            with Gradebook(folder) as book:
                _add(archive, book, book.path.relative_to(term), scratch)
        # The store goes last, so that it has every upload that the gradebooks have.
        if store:
            _add(archive, store, Path(TERM.file_name), scratch)
    return [
        f"Backed up {term}, with {count(len(folders), 'assignment')}, to {out}. Only you can read it.",
        f"To go back to it: grader restore {term} {out}",
    ]


def _add(archive: zipfile.ZipFile, store: Gradebook | TermStore, name: Path, scratch: Path) -> None:
    """Check a store for damage, and add a copy of its database to the zip under `name`."""
    store.check()
    database.copy(store.path, scratch / "copy")
    archive.write(scratch / "copy", name)


def _is_archive(path: Path) -> bool:
    """Say whether a file is a zip that holds only a term's databases, as `grader backup` writes."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except (OSError, *_UNREADABLE_ZIP):
        return False
    return bool(names) and all(_is_database_name(name) for name in names)


def _is_database_name(name: str) -> bool:
    """Say whether a name in a zip is one that `back_up_term` writes, and so stays inside the term's folder."""
    *folders, file = name.split("/")
    if not folders:
        return file == TERM.file_name
    if len(folders) == 3 and folders[0] == REMOVED:
        folders = folders[1:]
    elif len(folders) != 1:
        return False
    is_plain = all(folder and not folder.startswith(".") and "\\" not in folder for folder in folders)
    return is_plain and file == GRADEBOOK.file_name


def restore(folder: Path, backup: Path | None) -> list[str]:
    """Put back an assignment's gradebook or a whole term, and return the lines to print."""
    if backup and not backup.is_file():
        raise UsageError(f"There is no file {backup}.")
    if not is_graded(folder) and (TermStore.is_in(folder) or graded_in(folder) or _is_zip(backup)):
        return _restore_term(folder, backup)
    if _is_zip(backup):
        raise UsageError(f"{folder} is one assignment's folder. A zip from `grader backup` is a whole term.")
    return graded.restore(folder, backup) + _catch_up([folder])


def _is_zip(path: Path | None) -> bool:
    return bool(path and (path.suffix.lower() == ".zip" or _is_archive(path)))


def _restore_term(term: Path, backup: Path | None) -> list[str]:
    """Restore a term from a zip or a backup of its store, and return the lines to print.

    With no backup, repair the databases that are damaged. Raise UsageError if the site is running.
    """
    term.mkdir(parents=True, exist_ok=True)
    refusal = f"`grader serve` is serving {term}. Stop it, and then restore the term."
    with take_serve_lock(term, refusal), FileLock(term / ".term.lock"):
        if backup is None:
            lines = _repair(term)
        elif _is_zip(backup):
            with _unpacked(backup, term) as copies:
                lines = [f"Went back to {backup}.", *_restore_copies(term, copies)]
        else:
            lines = [f"Went back to {backup}.", *_restore_store(term, backups.choose(term, TERM, backup))]
    return lines + _catch_up(graded_in(term))


@contextmanager
def _unpacked(backup: Path, term: Path) -> Iterator[Path]:
    """Unpack a term's backup into a temporary folder, and check all of it before anything is replaced."""
    refusal = UsageError(f"{backup} is not a whole backup from `grader backup`. Nothing was changed.")
    if not _is_archive(backup):
        raise refusal
    with tempfile.TemporaryDirectory(prefix=".restoring-", dir=term) as scratch:
        try:
            with zipfile.ZipFile(backup) as archive:
                archive.extractall(scratch)
        except _UNREADABLE_ZIP:
            raise refusal from None
        for copy in Path(scratch).rglob("*.sqlite"):
            if not backups.is_usable(copy, TERM if copy.name == TERM.file_name else GRADEBOOK):
                raise refusal
        yield Path(scratch)


def _restore_copies(term: Path, copies: Path) -> list[str]:
    """Replace a term's databases by the unpacked ones in `copies`, and return the lines to print.

    An assignment that the backup lacks is moved aside.
    """
    lines, names = [], [folder.name for folder in graded_in(copies)]
    later = [folder for folder in graded_in(term) if folder.name not in names]
    with ExitStack() as stack:
        for folder in [*later, *(term / name for name in names)]:
            folder.mkdir(exist_ok=True)
            stack.enter_context(graded.locked(folder))
        if (copies / TERM.file_name).exists():
            lines += _restore_store(term, copies / TERM.file_name)
        for name in names:
            lines += graded.put_back(term / name, copies / name / GRADEBOOK.file_name)
        for folder in later:
            lines.append(
                f"{folder.name} is not in the backup, so its folder is now {move_to_removed(folder)}."
            )
    for copy in copies.glob(f"{REMOVED}/*/*/{GRADEBOOK.file_name}"):
        if not (target := term / copy.relative_to(copies)).parent.exists():
            database.copy(copy, target)
    return lines


def _repair(term: Path) -> list[str]:
    """Put back the newest automatic backup of each of a term's databases that is damaged or gone."""
    lines = []
    if TermStore.is_in(term) and _is_damaged(TermStore, term):
        backup = backups.choose(term, TERM, None)
        lines += [f"Went back to {backup}.", *_restore_store(term, backup)]
    for folder in graded_in(term):
        if _is_damaged(Gradebook, folder):
            lines += graded.restore(folder, None)
    if not lines:
        raise UsageError(
            f"Nothing in {term} is damaged, so nothing was changed. To go back in time, name a zip from"
            f" `grader backup` after {term}, or restore one assignment's folder."
        )
    return lines


def _is_damaged(kind: type[Gradebook] | type[TermStore], folder: Path) -> bool:
    try:
        with kind(folder) as store:
            store.check()
    except Damaged:
        return True
    return False


def _restore_store(term: Path, backup: Path) -> list[str]:
    """Replace term.sqlite but keep its newer links, and return lines on what the backup lacks."""
    had_one = TermStore.is_in(term)
    aside = backups.restore(term, TERM, backup)
    old, lines = aside / TERM.file_name, []
    with TermStore(term) as site:
        if had_one:
            lines.append(f"The {TERM.file_name} that was there, if any, is now in {aside}.")
            try:
                people.copy_access(old, site)
                lost = tables.lost_since(site, old)
                lines += section("Not in the backup", lost, len(lost))
            except sqlite3.Error:
                lines.append(
                    "It cannot be read, so what came after the backup is not known. If you have replaced a link or"
                    " removed someone since then, do that again with `grader links`."
                )
        backups.back_up(site)
    return lines


def _catch_up(folders: list[Path]) -> list[str]:
    """Bring the site and the totals into step with restored gradebooks, and return the lines to print."""
    if not folders or not (term := term_of(folders[0])):
        return []
    reopened = []
    try:
        with TermStore(term) as site:
            for folder in folders:
                with Gradebook(folder) as book:
                    uploads.admit_again(site, book)
                    reopened += requests.reopen_lost_replies(site, book)
    except UsageError as error:
        return ["", f"The term could not be brought up to date: {error}"]
    listed = [f"{one.assignment}, {one.student}: {one.problem}" for one in reopened]
    return section("Regrade requests that wait for a reply again", listed, len(listed)) + follow(folders[0])
