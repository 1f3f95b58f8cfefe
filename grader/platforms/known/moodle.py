"""Reads Moodle's download and its grading worksheet.

The worksheet's headings, states and dates are in the language of whoever downloaded it.
"""

import re
from collections import Counter

from grader.core.parsing import parse_time
from grader.errors import UsageError
from grader.platforms.base import Claim, GradebookPlatform, Listing, Sender
from grader.platforms.exports.sheets import Sheet, Wanted, decimal_mark, number_in
from grader.platforms.matching import WorkState
from grader.platforms.roster import KNOWN, NAMES
from grader.platforms.table import Table, label, value

_NAME = re.compile(r"(?P<name>.*?)(?:_(?P<user>\d+))?_assignsubmission_[a-z]+(?:_(?P<file>.*))?")
# Each English label, with those in German, French, Spanish, Italian, Dutch and Portuguese where they differ.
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
# How each month's name starts, in those languages.
_MONTHS = (
    "jan|ene|gen",
    "feb|f[eé]v",
    "m[aä]r|maa",
    "a[pbv]r",
    "ma[iyg]|mei",
    "jun|juin|giu",
    "jul|juil|lug",
    "aug|ao[uû]|ago",
    "se[pt]",
    "o[ckut]t",
    "nov",
    "d[eéi][cz]",
)
_DATE = re.compile(r"(\d{1,2})(?:\.|er)? (?:de )?([^\W\d]+)\.? (?:de )?(\d{4})\D+(\d{1,2})[:.h](\d\d.*)")


class Moodle(GradebookPlatform):
    download_rank = 1
    local_ids = True
    renumbers = True
    roster_times_uploads = True
    takes_feedback = True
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
        """Translate the headings. Some columns are known by their place, in any language."""
        labels = [_ENGLISH.get(name, name) for name in table.labels]
        if "identifier" not in labels:
            labels[0] = "identifier"
        if "lastmodifiedgrade" not in labels:
            _label_by_modified_columns(labels, table.header)
        if len(labels) > 1 and set(labels).isdisjoint(NAMES) and labels[1] not in {*KNOWN, "status"}:
            labels[1] = "fullname"
        return labels

    def own_id(self, cells: dict[str, str]) -> tuple[str, str]:
        return "identifier", re.sub(r"\D+", "", cells["identifier"])

    def state_in(self, cells: dict[str, str]) -> WorkState:
        status, written_due = cells.get("status", ""), cells.get("duedate", "")
        for part in status.split(" - "):
            if re.search(r"\d{4}", part):  # Only an extension gives a year. It overrules the due date.
                written_due = part.rpartition(": ")[2]
        due = _time(written_due)
        is_unread = not due and re.search(r"\d", written_due)
        return WorkState(
            submitted=_time(cells.get("lastmodifiedsubmission", "")),
            due=due,
            unread_due=written_due if is_unread else "",
            draft=bool(_DRAFT.match(status)),
            locked=label(cells.get("gradecanbechanged", "")) in _NO,
        )

    def lay_out(self, table: Table, wanted: Wanted) -> Sheet:
        labels = self.labels(table)
        column = _grade_column(table, labels, wanted.column)
        most = labels.index("maximumgrade") if "maximumgrade" in labels else column + 1
        mark = decimal_mark(table, min(column, most))
        maxima = (number_in(row[most], mark) for _, row in table.rows if most < len(row))
        # An upload replaces the stored comment with this cell, even a blank one.
        kept = [at for at, name in enumerate(labels) if name != "feedbackcomments"]
        return Sheet(column, kept, next(filter(None, maxima), None), mark, "grade")

    def feedback_name(self, upload_names: list[str]) -> str | None:
        folder = re.match(r".*?_\d+_assignsubmission_[a-z]+(_$)?", upload_names[0])
        return f"{folder[0]}/feedback.html" if folder else None


def _label_by_modified_columns(labels: list[str], header: list[str]) -> None:
    """Label the two columns that are headed like "Last modified (...)", and their neighbours."""
    stems = {
        column: heading.partition("(")[0].strip() for column, heading in enumerate(header) if "(" in heading
    }
    counts = Counter(filter(None, stems.values()))
    modified = [column for column, stem in stems.items() if counts[stem] == 2]
    if len(modified) != 2:
        return
    of_submission, of_grade = modified
    labels[of_submission] = "lastmodifiedsubmission"
    labels[of_grade] = "lastmodifiedgrade"
    if labels[of_submission - 1] not in _HEADINGS:
        labels[of_submission - 1] = "gradecanbechanged"
    if len(labels) == of_grade + 2:
        labels[-1] = "feedbackcomments"


def _grade_column(table: Table, labels: list[str], named: str | None) -> int:
    """Return the position of the column that is `named`, or else of Grade. Raise UsageError if there is none."""
    try:
        return table.labels.index(label(named)) if named else labels.index("grade")
    except ValueError:
        raise UsageError(
            f"{table.path} has no column {named or 'Grade'!r}. Name the grade's column with --column."
        ) from None


def _time(text: str) -> str | None:
    """Read a date whose month is named in any of the known languages. Return None if it cannot be read."""
    try:
        return parse_time(_with_month_as_number(text)).isoformat()
    except ValueError:
        return None


def _with_month_as_number(text: str) -> str:
    """Rewrite a date with a named month in ISO form. Other text is returned as it is."""
    if found := _DATE.search(text):
        day, name, year, hour, rest = found.groups()
        for month, start in enumerate(_MONTHS, 1):
            if re.match(start, name.lower()):
                return f"{year}-{month:02}-{int(day):02} {hour}:{rest}"
    return text


PLATFORM = Moodle()
