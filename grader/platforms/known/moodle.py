"""Moodle's download, and its grading worksheet, whose headings, states and dates are in the language of whoever
downloaded it.
"""

import re

from grader.core.errors import UsageError
from grader.core.parsing import parse_time
from grader.platforms.base import GradebookPlatform
from grader.platforms.exports.sheets import Sheet, Wanted, decimal_mark, number_in
from grader.platforms.headings import KNOWN, NAMES
from grader.platforms.naming import Claim, Listing, Sender
from grader.platforms.person import WorkState
from grader.platforms.table import Table, label, value

_NAME = re.compile(r"(?P<name>.*?)(?:_(?P<user>\d+))?_assignsubmission_[a-z]+(?:_(?P<file>.*))?")
# As labels: English, then German, French, Spanish, Italian, Dutch and Portuguese where they differ.
_HEADINGS = {
    "identifier": "identifiant identificador identificativo identificatie",
    "fullname": "vollständigername nomcomplet nombrecompleto nomecompleto nomecognome volledigenaam",
    "emailaddress": "emailadresse adressedecourriel direccióndecorreo indirizzoemail emailadres endereçodeemail",
    "status": "statut estado stato",
    "group": "gruppe groupe grupo gruppo groep",
    "duedate": "fälligkeitsdatum abgabetermin datelimite datederemise fechadeentrega termineconsegne"
    " uitersteinleverdatum datadeentrega",
    "grade": "bewertung note calificación valutazione cijfer beoordeling nota avaliação",
}
_ENGLISH = {word: english for english, words in _HEADINGS.items() for word in words.split()}
_DRAFT = re.compile(r"(draft|entwurf|brouillon|borrador|bozza|klad|concept|rascunho)", re.IGNORECASE)
_NO = ("no", "nein", "non", "nee", "não")
_MONTHS = (
    *("jan|ene|gen", "feb|f[eé]v", "m[aä]r|maa", "a[pbv]r", "ma[iyg]|mei", "jun|juin|giu"),
    *("jul|juil|lug", "aug|ao[uû]|ago", "se[pt]", "o[ckut]t", "nov", "d[eéi][cz]"),
)
_DATE = re.compile(r"(\d{1,2})(?:\.|er)? (?:de )?([^\W\d]+)\.? (?:de )?(\d{4})\D+(\d{1,2})[:.h](\d\d.*)")


class Moodle(GradebookPlatform):
    download_rank = 1
    local_ids = renumbers = roster_times_uploads = takes_feedback = True
    where_from = "the assignment's Download grading worksheet"
    table_rank = 3
    headings = _ENGLISH

    def claims(self, listing: Listing) -> dict[str, Claim]:
        return {
            path: Claim((Sender(match["user"] or match["name"], match["name"]),), match["file"] or "")
            for path in listing.top
            if (match := _NAME.fullmatch(path))
        }

    def wrote(self, table: Table) -> bool:
        labels = self.labels(table)
        ids = [value(row[labels.index("identifier")]) for _, row in table.rows]
        if len(labels) < 5 or not ids or not all(re.fullmatch(r"\D+ ?\d+", cell) for cell in ids):
            return False
        return "lastmodifiedgrade" in labels or all(set(" /") & set(cell) for cell in ids)

    def labels(self, table: Table) -> list[str]:
        """Some columns are known by their place, in any language."""
        labels = [_ENGLISH.get(name, name) for name in table.labels]
        if "identifier" not in labels:
            labels[0] = "identifier"
        stems = [heading.partition("(")[0].strip() if "(" in heading else None for heading in table.header]
        modified = [at for at, stem in enumerate(stems) if stem and stems.count(stem) == 2]
        if len(modified) == 2 and "lastmodifiedgrade" not in labels:
            labels[modified[0]], labels[modified[1]] = "lastmodifiedsubmission", "lastmodifiedgrade"
            if labels[modified[0] - 1] not in _HEADINGS:
                labels[modified[0] - 1] = "gradecanbechanged"
            if len(labels) == modified[1] + 2:
                labels[-1] = "feedbackcomments"
        if labels[1:] and not {*NAMES} & {*labels} and labels[1] not in {*KNOWN, "status"}:
            labels[1] = "fullname"
        return labels

    def own_id(self, cells: dict[str, str]) -> tuple[str, str]:
        return "identifier", re.sub(r"\D+", "", cells["identifier"])

    def state_in(self, cells: dict[str, str]) -> WorkState:
        status = cells.get("status", "")
        # Of a status's parts, only an extension gives a year. It overrules the due date, as in Moodle.
        extensions = [part for part in status.split(" - ") if re.search(r"\d{4}", part)]
        said = extensions[-1].rpartition(": ")[2] if extensions else cells.get("duedate", "")
        due = _time(said)
        return WorkState(
            submitted=_time(cells.get("lastmodifiedsubmission", "")),
            due=due,
            unread_due=said if not due and re.search(r"\d", said) else "",
            draft=bool(_DRAFT.match(status)),
            locked=label(cells.get("gradecanbechanged", "")) in _NO,
        )

    def lay_out(self, table: Table, wanted: Wanted) -> Sheet:
        labels = self.labels(table)
        name, among = (label(wanted.column), table.labels) if wanted.column else ("grade", labels)
        if name not in among:
            raise UsageError(
                f"{table.path} has no column {wanted.column or 'Grade'!r}. Name the grade's with --column."
            )
        column = among.index(name)
        most = labels.index("maximumgrade") if "maximumgrade" in labels else column + 1
        mark = decimal_mark(table, min(column, most))
        maxima = (number_in(row[most], mark) for _, row in table.rows if most < len(row))
        # An upload replaces the stored comment with this cell, even a blank one.
        kept = [at for at, name in enumerate(labels) if name != "feedbackcomments"]
        return Sheet(column, kept, next(filter(None, maxima), None), mark, "grade")

    def feedback_name(self, upload_names: list[str]) -> str | None:
        folder = re.match(r".*?_\d+_assignsubmission_[a-z]+(_$)?", upload_names[0])
        return f"{folder[0]}/feedback.html" if folder else None


def _time(text: str) -> str | None:
    if found := _DATE.search(text):
        day, word, year, hour, rest = found.groups()
        month = next((n for n, start in enumerate(_MONTHS, 1) if re.match(start, word.lower())), None)
        text = f"{year}-{month:02}-{int(day):02} {hour}:{rest}" if month else text
    try:
        return parse_time(text).isoformat()
    except ValueError:
        return None


PLATFORM = Moodle()
