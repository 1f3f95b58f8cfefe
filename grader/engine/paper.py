"""Turns the PDFs and photographs of an upload into pages, and gives each written question its own."""

import base64
import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from grader.core.files import CHOICE_SUFFIX
from grader.core.hashing import sha256
from grader.core.result import Answer, Files, FlagKind, Page, Result, add_flag
from grader.core.view import borrows_pages
from grader.engine.paper_files import OTHER_KINDS, UNREAD, page_order, questions_named
from grader.engine.plan import Plan
from grader.sandbox.host.backends import Backend
from grader.sandbox.host.pages import LIMITS, NotDrawn, draw_pages, open_decoder
from grader.sandbox.protocol import PagesRequest

MAX_PAGES = 60  # of one upload

_CAUSES = {
    "damaged": "is damaged, or is not a PDF or a photograph. Save or scan it again",
    "locked": "is locked with a password. Save it without one",
    "too_long": f"takes your work past the limit of {MAX_PAGES} pages. Hand in only the pages with your answers",
    "too_large": "has too many pixels. Save it at a lower resolution",
    "too_slow": f"takes over {LIMITS.cpu_seconds:g} s to draw. Print it to a new PDF, or hand in photographs",
    "other_kind": "is not a PDF, or a JPEG, PNG, WebP or HEIC photograph. Save it as one of those",
    "no_extra": "cannot be opened on this machine, which is not the file's fault. "
    "It needs `pip install pypdfium2 pillow-heif`",
}
# A typed answer such as "See the attached PDF." is only a pointer to the real one.
_POINTER = re.compile(
    r"\b(pdf|photo|picture|image|scan|paper|attach|upload|hand-?written|page)", re.IGNORECASE
)
_MAX_POINTER_WORDS = 15
_MIN_SIGN = 6  # letters. A shorter name, such as q1, could be found in any text.


@dataclass
class Paper:
    """The work on paper in one upload."""

    pages: list[Page] = field(
        default_factory=list
    )  # A file that could not be read is one page, with a fault.
    images: dict[str, str] = field(default_factory=dict)  # of the pages that are new; as in a result
    prints: list[str] = field(default_factory=list)  # the files that only show the notebook
    chosen: dict[str, list[str]] = field(default_factory=dict)  # the questions for which a page was chosen

    @property
    def why_unreadable(self) -> str:
        """What is wrong with the files, if not one of them can be read and that is their own fault."""
        if any(page.get("fault") in (None, "no_extra") for page in self.pages):
            return ""
        return " ".join(page["message"] for page in self.pages[:3])


def page_key(page: Page) -> str:
    """Return what identifies a page for as long as its file is unchanged."""
    return f"{page['checksum']}-{page['number']}"


def write_choice(chosen: dict[str, list[str]]) -> bytes:
    """Return the file that says which questions a student chose for each page, by the page's key."""
    return "".join("\t".join([key, *names]) + "\n" for key, names in sorted(chosen.items())).encode()


def _read_choice(content: bytes) -> dict[str, list[str]]:
    lines = (line.split("\t") for line in content[:100_000].decode(errors="replace").splitlines())
    return {key: names for key, *names in lines}


class PaperReader:
    """Reads the work on paper of one upload after another. Its sandbox starts with the first file."""

    def __init__(self, plan: Plan) -> None:
        self._given = [*plan.supplied.values(), *plan.data.values()]
        self._signs = {}
        for question in plan.written:
            signs = question.name, question.title, question.question.partition("$")[0][:60]
            self._signs[question.name] = [sign for sign in signs if len(re.findall(r"\w", sign)) >= _MIN_SIGN]
        self._decoder: Backend | None = None

    def close(self) -> None:
        if self._decoder:
            self._decoder.close()
            self._decoder = None

    def read(self, files: Files, code: Files, previous: Result | None) -> Paper:
        """Return the pages of these files. Those that the result `previous` has are not drawn again."""
        paper = Paper()
        known = [page for page in (previous.get("paper", []) if previous else []) if "image" in page]
        notebooks = [content for path, content in code.items() if path.lower().endswith(".ipynb")]
        # Files that are named after a question go first, so that no other file uses up their room.
        for path in sorted(files, key=lambda path: (not self._named(path), page_order(path), path)):
            content, checksum = files[path], sha256(files[path], 16)
            if path.endswith(CHOICE_SUFFIX):
                paper.chosen |= _read_choice(content)
            elif same := {page["number"]: page for page in known if page["checksum"] == checksum}:
                paper.pages += [{**page, "file": path} for page in same.values()]
            elif self._named(path):
                self._add(paper, path, content, [])
            elif content not in self._given:
                self._add(paper, path, content, notebooks[:3])
        for page in paper.pages:
            page["given_for"] = paper.chosen.get(page_key(page), self._named(page["file"]))
        return paper

    def why_unreadable(self, files: Files) -> str:
        """Return what `Paper.why_unreadable` does, and stop reading at the first file that is sound."""
        causes = []
        for path, content in files.items():
            causes.append(self.read({path: content}, {}, None).why_unreadable)
            if not causes[-1]:
                return ""
        return " ".join(causes[:3])

    def _named(self, path: str) -> list[str]:
        return questions_named(path, list(self._signs))

    def _add(self, paper: Paper, path: str, content: bytes, notebooks: list[bytes]) -> None:
        """Add the pages of one file, or the one page that says why it has none."""
        first = Page(file=path, checksum=sha256(content, 16), number=1)
        if content.startswith(UNREAD):
            cause = content[len(UNREAD) : len(UNREAD) + 200].decode(errors="replace")
            paper.pages.append({**first, "fault": "unread", "message": f"{name_of(first)} {cause}."})
            return
        room = MAX_PAGES - sum("image" in page for page in paper.pages)
        request = PagesRequest(paper=content, most_pages=room, signs=self._signs, notebooks=notebooks)
        try:
            if OTHER_KINDS.search(path):
                raise NotDrawn("other_kind")
            self._decoder = self._decoder or open_decoder()
            drawn = draw_pages(self._decoder, request)
        except NotDrawn as error:
            fault = error.fault if error.fault in _CAUSES else "damaged"
            paper.pages.append({**first, "fault": fault, "message": f"{name_of(first)} {_CAUSES[fault]}."})
            return
        if not drawn:
            paper.prints.append(name_of(first))
        for number, (image, starts) in enumerate(drawn, 1):
            paper.images[sha256(image)] = base64.b64encode(image).decode()
            paper.pages.append({**first, "number": number, "image": sha256(image), "starts": starts})


def name_of(page: Page) -> str:
    return PurePosixPath(page["file"]).name


def with_pages(typed: dict[str, Answer], paper: Paper, questions: list[str]) -> dict[str, Answer]:
    """Return the answers, each with its pages. Pages are added to a typed answer, and never replace it.

    A question has the pages that were given for it, and those of a file that its typed answer names. If that
    leaves it with no answer, it has all the pages that belong to no question. If there are none, it borrows those
    of the other questions, since only a person can tell whether `q1.pdf` answers q2 too.
    """
    own = {question: _own_pages(question, typed.get(question), paper) for question in questions}
    taken = [page for pages in own.values() for page in pages]
    loose = [page for page in paper.pages if not page["given_for"] and page not in taken]
    loose = _usable(loose) or loose
    answers = dict(typed)
    for question in questions:
        answer = typed.get(question, Answer(text="", pictures={}))
        if own[question]:
            answers[question] = {**answer, "pages": own[question]}
        elif _is_elsewhere(answer) and loose:
            answers[question] = {**answer, "pages": loose}
        elif question not in typed and paper.pages:
            answers[question] = {**answer, "pages": _usable(paper.pages) or paper.pages, "is_borrowed": True}
    return answers


def _own_pages(question: str, typed: Answer | None, paper: Paper) -> list[Page]:
    """Return the pages that are plainly a question's. A file of another kind, such as a .tex, counts only alone."""
    text = typed["text"].replace("%20", " ") if typed else ""
    pages = [page for page in paper.pages if question in page["given_for"] or _is_named_in(text, page)]
    return _usable(pages) if text else _usable(pages) or pages


def _usable(pages: list[Page]) -> list[Page]:
    return [page for page in pages if page.get("fault") != "other_kind"]


def _is_named_in(text: str, page: Page) -> bool:
    return not page["given_for"] and name_of(page).lower() in text.lower()


def _is_elsewhere(answer: Answer) -> bool:
    """Return whether what was typed is nothing, or only says that the answer is on paper."""
    text = answer["text"]
    is_pointer = len(text.split()) <= _MAX_POINTER_WORDS and bool(_POINTER.search(text))
    return not answer["pictures"] and (is_pointer or not text)


def add_to_result(result: Result, paper: Paper) -> None:
    """Put the pages into a result, tell the student what became of each file, and flag those that cost an answer."""
    if paper.pages:
        result["paper"], result["images"] = paper.pages, paper.images
    users: dict[str, list[str]] = {}  # the questions that have any page of a file
    for problem in result["problems"]:
        answer = problem.get("answer")
        for path in dict.fromkeys(page["file"] for page in (answer.get("pages", []) if answer else [])):
            users.setdefault(path, []).append(problem["name"])
    notes = [f"{name} only shows your notebook, so it is not taken as an answer." for name in paper.prints]
    if borrowers := [problem["name"] for problem in result["problems"] if borrows_pages(problem)]:
        notes.append(
            f"Nothing was handed in for {', '.join(borrowers)}, so the marker will look in your other pages. "
            "If a file answers several questions, put each question's name in the file's name."
        )
    for page in paper.pages:
        questions = ", ".join(users.get(page["file"], []))
        if "fault" in page:
            notes.append(page["message"])
            if questions:
                kind: FlagKind = "machine" if page["fault"] == "no_extra" else "unread_file"
                add_flag(result, kind, f"{questions}: {page['message']}")
        elif not page["given_for"] and page_key(page) not in paper.chosen:
            notes.append(_note_on_loose_file(name_of(page), questions))
    result["notes"] += list(dict.fromkeys(notes))


def _note_on_loose_file(name: str, questions: str) -> str:
    if questions:
        return f"{name} is not named after a question, so it is taken as your answer to {questions}."
    return f"{name} is not named after a question, and each has another answer. The marker can still see it."
