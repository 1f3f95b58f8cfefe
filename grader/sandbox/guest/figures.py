"""Lets a function draw without showing anything, and returns what it drew as plain data.

Stored plans import `capture` from this module.
"""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypedDict

from grader.sandbox.guest import artists, origins

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PICTURE_WIDTH = 520  # pixels


class Drawing(TypedDict):
    panels: list[dict[str, object]]  # the fields of each `Panel`
    png: bytes  # empty where no picture is wanted


def warm_up() -> None:
    """Load all that a first figure needs, while the process can still read and write files."""
    import matplotlib
    from matplotlib import font_manager, pyplot

    matplotlib.rcdefaults()  # ignore the settings of whoever grades
    matplotlib.use("agg")
    # A confined process cannot read the machine's own fonts.
    fonts = font_manager.fontManager
    fonts.ttflist = [font for font in fonts.ttflist if font.fname.startswith(matplotlib.get_data_path())]
    capture(lambda: (pyplot.scatter([0], [0], label="x"), pyplot.legend()), picture=True)


def capture(call: Callable[[], object], picture: bool) -> Drawing:
    """Return the panels of every figure that `call` makes. With `picture`, add a PNG of the fullest figure."""
    import matplotlib

    if "rcParams" not in vars(matplotlib):  # it is the stand-in
        raise ImportError("to judge a plot, list matplotlib under packages in assignment.yaml")
    drawing = Drawing(panels=[], png=b"")
    most_things = -1

    def read(figure: "Figure") -> None:
        """Add a figure's panels to the drawing, and keep its picture if one is wanted and it is the fullest so far."""
        nonlocal most_things
        panels = artists.read_figure(figure)
        drawing["panels"] += map(vars, panels)
        things = sum(panel.size() for panel in panels)
        if picture and panels and things > most_things:
            drawing["png"], most_things = as_png(figure), things

    with _hidden_figures(before_clearing=read) as figures:
        call()
        for figure in figures:
            read(figure)
    return drawing


@contextmanager
def _hidden_figures(before_clearing: Callable[["Figure"], None]) -> Iterator[list["Figure"]]:
    """Collect the figures that are made in the block, and keep them apart from a notebook's own."""
    import matplotlib
    from matplotlib import _pylab_helpers, pyplot
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    figures: list[Figure] = []
    usual_init, usual_clear = Figure.__init__, Figure.clear

    def init(figure: Figure, *arguments: Any, **keywords: Any) -> None:
        usual_init(figure, *arguments, **keywords)
        figures.append(figure)

    def clear(figure: Figure, *arguments: Any, **keywords: Any) -> None:
        """Clear a figure, after passing it to `before_clearing` if it was made in the block."""
        if figure in figures:  # students often clear a figure after they save it
            before_clearing(figure)
        usual_clear(figure, *arguments, **keywords)

    replacements = [
        (_pylab_helpers.Gcf, "figs", type(_pylab_helpers.Gcf.figs)()),
        (pyplot, "_get_backend_mod", _hidden_backend),
        (Figure, "__init__", init),
        (Figure, "clear", clear),
        (Axes, "bxp", origins.recording_boxes(Axes.bxp)),
        (Axes, "fill_between", origins.recording_seaborn(Axes.fill_between)),
        (Axes, "fill_betweenx", origins.recording_seaborn(Axes.fill_betweenx)),
    ]
    with ExitStack() as stack:
        stack.enter_context(matplotlib.rc_context({"interactive": False}))
        for owner, name, value in replacements:
            stack.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        yield figures


def _hidden_backend() -> SimpleNamespace:
    """Return a backend that shows nothing. As on a screen, what is drawn after `show` goes to a new figure."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    def new_figure_manager(
        number: int, *arguments: object, FigureClass: Callable[..., "Figure"], **keywords: object
    ) -> object:
        manager = FigureCanvasAgg.new_manager(FigureClass(*arguments, **keywords), number)
        vars(manager)["show"] = lambda: None
        return manager

    return SimpleNamespace(
        FigureCanvas=FigureCanvasAgg,
        new_figure_manager=new_figure_manager,
        draw_if_interactive=lambda: None,
        show=lambda *arguments, **keywords: sys.modules["matplotlib.pyplot"].close("all"),
    )


def as_png(figure: "Figure") -> bytes:
    """Render a figure. Return no bytes if that fails, as with text that needs LaTeX, which costs no marks."""
    file = io.BytesIO()
    try:
        dpi = PICTURE_WIDTH / max(figure.get_size_inches())
        figure.savefig(file, format="png", dpi=dpi, backend="agg", facecolor="white", bbox_inches="tight")
    except Exception:
        return b""
    return file.getvalue()
