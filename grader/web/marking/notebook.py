"""A handed-in file as HTML. nbconvert gets a notebook made afresh from its text and raster pictures only."""

import re
from collections.abc import Callable, Iterator
from importlib.resources import files
from typing import Any

from markupsafe import Markup
from nbconvert import HTMLExporter
from nbconvert.filters.highlight import Highlight2HTML
from nbformat import NotebookNode, v4
from pygments.formatters import HtmlFormatter

from grader.reports.markdown import markdown_html, sanitise
from grader.sandbox.loader.cells import Cell, Unreadable, as_saved, read_cells
from grader.sandbox.loader.written import END, PICTURE_TYPES

MAX_CELLS = 1_000
MAX_TYPESET = 200_000  # characters a file; later cells are shown as typed
MAX_OUTPUT = 10_000  # characters
MAX_OUTPUTS = 30  # a cell

# Pygments takes quadratic time over these.
_SLOW_TO_COLOUR = re.compile(r"\s{200}|^.{1000}", re.MULTILINE)
_COMMENT = re.compile(rf"^{END}$", re.MULTILINE)


def notebook_html(path: str, content: bytes, veil: Callable[[str], str] = str) -> Markup:
    """`veil` is applied to all text."""
    try:
        cells = read_cells(content)
    except Unreadable as cause:
        return Markup('<p class="callout part">{} {}, so it cannot be shown.</p>').format(path, cause)
    saved, budget = _saved_outputs(content), MAX_TYPESET
    notebook = v4.new_notebook()
    for cell in cells[:MAX_CELLS]:
        budget -= len(cell.text)
        notebook.cells.append(_node(cell, saved.get(cell.number), veil, typeset=budget >= 0))
    exporter = HTMLExporter(
        template_name="basic",
        raw_template=(files(__package__) / "templates" / "notebook.html.j2").read_text(encoding="utf-8"),
        filters={"highlight_code": Highlight2HTML(extra_formatter_options={"linenos": "inline"})},
    )
    page = Markup(f"<style>{HtmlFormatter().get_style_defs('.highlight')}</style>")
    page += sanitise(exporter.from_notebook_node(notebook)[0])
    if left := cells[MAX_CELLS:]:
        page += Markup('<p class="callout part">{:,} more cells are not shown.</p>').format(len(left))
    return page


def _node(cell: Cell, outputs: object, veil: Callable[[str], str], typeset: bool) -> NotebookNode:
    text = veil(cell.text)
    if cell.kind == "markdown" and typeset:
        pictures = {
            name: f"data:{kind};base64,{data}"
            for name, bundle in cell.attachments.items()
            for kind, data in _pictures(bundle)
        }
        node = v4.new_markdown_cell(str(markdown_html(_COMMENT.sub("", text), pictures)))
    else:
        node = v4.new_code_cell(text, outputs=list(_outputs(outputs, veil)))
        node.metadata.coloured = typeset and not _SLOW_TO_COLOUR.search(cell.text)
    node.metadata.number = cell.number
    return node


def _saved_outputs(content: bytes) -> dict[int | None, object]:
    """By cell number. A script has none."""
    try:
        cells = as_saved(content)["cells"]
        return {number: cell.get("outputs") for number, cell in enumerate(cells, 1)}
    except (ValueError, RecursionError, TypeError, KeyError, AttributeError):
        return {}


def _outputs(saved: object, veil: Callable[[str], str]) -> Iterator[NotebookNode]:
    for output in saved[:MAX_OUTPUTS] if isinstance(saved, list) else ():
        if not isinstance(output, dict):
            continue
        bundle = output["data"] if isinstance(output.get("data"), dict) else {}
        if picture := next((p for p in _pictures(bundle) if p[0] in ("image/png", "image/jpeg")), None):
            yield v4.new_output("display_data", data=dict([picture]))
        elif text := _text(output.get("traceback"), "\n") or _text(
            output.get("text") or bundle.get("text/plain")
        ):
            cut = "\n… the rest is not shown" * (len(text) > MAX_OUTPUT)
            yield v4.new_output("stream", name="stdout", text=veil(text[:MAX_OUTPUT]) + cut)


def _pictures(bundle: Any) -> Iterator[tuple[str, str]]:
    for kind in PICTURE_TYPES if isinstance(bundle, dict) else ():
        data = "".join(_text(bundle.get(kind)).split())
        if re.fullmatch(r"[A-Za-z0-9+/=]+", data):
            yield kind, data


def _text(value: object, separator: str = "") -> str:
    """A notebook holds text whole or as a list of lines."""
    return separator.join(
        line for line in (value if isinstance(value, list) else [value]) if isinstance(line, str)
    )
