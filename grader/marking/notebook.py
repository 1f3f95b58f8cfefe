"""Shows a file that was handed in as HTML. Of a notebook, only the text and the raster pictures are shown."""

import re
from collections.abc import Callable

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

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
_TERMINAL_CODE = re.compile(r"\x1b\[[\d;?]*[@-~]")
# A progress bar goes back to the start of its line and prints over it. Jupyter shows only the last state.
_PRINTED_OVER = re.compile(r"^.*\r(?=[^\r\n])", re.MULTILINE)
_LEXER, _FORMATTER = PythonLexer(stripnl=False), HtmlFormatter(linenos="inline")

NameHider = Callable[[Answer], Answer]
"""Takes the names out of a text and its pictures."""


def notebook_html(path: str, content: bytes, hide: NameHider = lambda answer: answer) -> Markup:
    """Render a student's notebook as safe HTML, or a note on why it cannot be shown."""
    try:
        cells = read_cells(content)
    except Unreadable as cause:
        return Markup('<p class="callout part">{} {}, so it cannot be shown.</p>').format(path, cause)
    budget, parts = MAX_TYPESET, []
    for cell in cells[:MAX_CELLS]:
        budget -= len(cell.text)
        parts.append(_cell_html(cell, hide, typeset=budget >= 0))
    page = Markup(f"<style>{_FORMATTER.get_style_defs('.highlight')}</style>") + sanitise("\n".join(parts))
    if left_out := cells[MAX_CELLS:]:
        page += Markup('<p class="callout part">{:,} more cells are not shown.</p>').format(len(left_out))
    return page


def _cell_html(cell: Cell, hide: NameHider, typeset: bool) -> Markup:
    """Draw a cell with its outputs, and with names hidden. Without `typeset` it is plain text."""
    pictures = {
        name: f"data:{kind};base64,{data}"
        for name, bundle in cell.attachments.items()
        for kind, data in _pictures(bundle).items()
    }
    shown = hide(Answer(text=cell.text, pictures=pictures))
    if cell.kind == "markdown" and typeset:
        text = _END_OF_ANSWER.sub("", shown["text"])
        return Markup('<div class="cell prose">{}</div>').format(markdown_html(text, shown["pictures"]))
    if typeset and not _SLOW_TO_COLOUR.search(cell.text):
        code = Markup(highlight(shown["text"].rstrip("\n"), _LEXER, _FORMATTER))
    else:
        code = Markup('<div class="highlight"><pre>{}</pre></div>').format(shown["text"])
    if cell.number:
        code = Markup('<div class="cell-number">Cell {}</div>').format(cell.number) + code
    return Markup('<div class="cell">{}{}</div>').format(code, _outputs_html(cell.outputs, hide))


def _outputs_html(saved: list[Output], hide: NameHider) -> Markup:
    """Draw a cell's first outputs, with a note if there were more."""
    outputs = [_output_html(output, hide) for output in saved[:MAX_OUTPUTS]]
    if left_out := saved[MAX_OUTPUTS:]:
        outputs.append(Markup("<pre>… {:,} more outputs are not shown</pre>").format(len(left_out)))
    return Markup().join(Markup('<div class="output">{}</div>').format(one) for one in outputs if one)


def _output_html(output: Output, hide: NameHider) -> Markup | None:
    """Draw an output's PNG or JPEG picture, or else its text cut short. Return None if it has neither."""
    for kind, data in _pictures(output.data).items():
        if kind in ("image/png", "image/jpeg"):
            return Markup('<img alt="An output of this cell" src="data:{};base64,{}">').format(kind, data)
    text = _PRINTED_OVER.sub("", output.traceback or output.text)
    if not text:
        return None
    # A colour's code would run into the name that follows it, and the name would not be found.
    shown = hide(Answer(text=_TERMINAL_CODE.sub("", text[:MAX_OUTPUT]), pictures={}))["text"]
    if len(text) > MAX_OUTPUT:
        shown += "\n… the rest is not shown"
    return Markup("<pre>{}</pre>").format(shown)


def _pictures(bundle: object) -> dict[str, str]:
    """Return the base64 pictures in an output or an attachment, by their media type."""
    if not isinstance(bundle, dict):
        return {}
    found = {kind: "".join(join_lines(bundle.get(kind)).split()) for kind in PICTURE_TYPES}
    return {kind: data for kind, data in found.items() if re.fullmatch(r"[A-Za-z0-9+/=]+", data)}
