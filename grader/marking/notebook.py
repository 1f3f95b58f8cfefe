"""Shows a file that was handed in as HTML.

nbconvert never sees the student's own notebook. It gets a new one, made of the text and the raster pictures.
"""

import re
from collections.abc import Callable
from importlib.resources import files

from markupsafe import Markup
from nbconvert import HTMLExporter
from nbconvert.filters.highlight import Highlight2HTML
from nbformat import NotebookNode, v4
from pygments.formatters import HtmlFormatter

from grader.core.result import Answer
from grader.loader.cells import PICTURE_TYPES, Cell, Output, Unreadable, join_lines, read_cells
from grader.loader.written import END
from grader.reports.markdown import markdown_html, sanitise

MAX_CELLS = 1_000
MAX_TYPESET = 200_000  # characters in a file; later cells are shown as typed
MAX_OUTPUT = 10_000  # characters
MAX_OUTPUTS = 30  # in a cell

# Pygments takes quadratic time over these.
_SLOW_TO_COLOUR = re.compile(r"\s{200}|^.{1000}", re.MULTILINE)
_END_OF_ANSWER = re.compile(rf"^{END}$", re.MULTILINE)
_TERMINAL_COLOUR = re.compile(r"\x1b\[[\d;]*m")

NameHider = Callable[[Answer], Answer]
"""Takes the names out of a text and its pictures."""


def notebook_html(path: str, content: bytes, hide: NameHider = lambda answer: answer) -> Markup:
    """Render a student's notebook as safe HTML, or a note on why it cannot be shown."""
    try:
        cells = read_cells(content)
    except Unreadable as cause:
        return Markup('<p class="callout part">{} {}, so it cannot be shown.</p>').format(path, cause)
    budget = MAX_TYPESET
    notebook = v4.new_notebook()
    for cell in cells[:MAX_CELLS]:
        budget -= len(cell.text)
        notebook.cells.append(_new_cell(cell, hide, typeset=budget >= 0))
    exporter = HTMLExporter(
        template_name="basic",
        raw_template=(files(__package__) / "templates" / "notebook.html.j2").read_text(encoding="utf-8"),
        filters={"highlight_code": Highlight2HTML(extra_formatter_options={"linenos": "inline"})},
    )
    page = Markup(f"<style>{HtmlFormatter().get_style_defs('.highlight')}</style>")
    page += sanitise(exporter.from_notebook_node(notebook)[0])
    if left_out := cells[MAX_CELLS:]:
        page += Markup('<p class="callout part">{:,} more cells are not shown.</p>').format(len(left_out))
    return page


def _new_cell(cell: Cell, hide: NameHider, typeset: bool) -> NotebookNode:
    """Return a safe copy of a student's cell with names hidden. Without `typeset` it is plain text."""
    pictures = {
        name: f"data:{kind};base64,{data}"
        for name, bundle in cell.attachments.items()
        for kind, data in _pictures(bundle).items()
    }
    shown = hide(Answer(text=cell.text, pictures=pictures))
    if cell.kind == "markdown" and typeset:
        text = _END_OF_ANSWER.sub("", shown["text"])
        node = v4.new_markdown_cell(str(markdown_html(text, shown["pictures"])))
    else:
        node = v4.new_code_cell(shown["text"], outputs=_new_outputs(cell.outputs, hide))
        node.metadata.coloured = typeset and not _SLOW_TO_COLOUR.search(cell.text)
    node.metadata.number = cell.number
    return node


def _new_outputs(saved: list[Output], hide: NameHider) -> list[NotebookNode]:
    """Return safe copies of a cell's first outputs, with a note if there were more."""
    outputs = [_new_output(output, hide) for output in saved[:MAX_OUTPUTS]]
    if left_out := saved[MAX_OUTPUTS:]:
        outputs.append(_text_output(f"\n… {len(left_out):,} more outputs are not shown"))
    return [output for output in outputs if output]


def _new_output(output: Output, hide: NameHider) -> NotebookNode | None:
    """Return an output's PNG or JPEG picture, or else its text cut short, or None if it has neither."""
    for kind, data in _pictures(output.data).items():
        if kind in ("image/png", "image/jpeg"):
            return v4.new_output("display_data", data={kind: data})
    text = output.traceback or output.text
    if not text:
        return None
    # A colour's code would run into the name that follows it, and the name would not be found.
    shown = hide(Answer(text=_TERMINAL_COLOUR.sub("", text[:MAX_OUTPUT]), pictures={}))["text"]
    if len(text) > MAX_OUTPUT:
        shown += "\n… the rest is not shown"
    return _text_output(shown)


def _text_output(text: str) -> NotebookNode:
    return v4.new_output("stream", name="stdout", text=text)


def _pictures(bundle: object) -> dict[str, str]:
    """Return the base64 pictures in an output or an attachment, by their media type."""
    if not isinstance(bundle, dict):
        return {}
    found = {kind: "".join(join_lines(bundle.get(kind)).split()) for kind in PICTURE_TYPES}
    return {kind: data for kind, data in found.items() if re.fullmatch(r"[A-Za-z0-9+/=]+", data)}
