"""Decodes one PDF or photograph inside the sandbox, and sends out its pages as bare pixels."""

import io
import math
import re
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import groupby
from typing import Any, Literal, TypedDict

from PIL import Image, ImageOps

from grader.loader.cells import Unreadable, read_cells
from grader.sandbox.protocol import MAX_PAGE_PIXELS, MAX_PAGE_SIDE, Channel, PagesRequest

# The extra `paper`. It is imported here, in the warm process, so that no fork pays for it.
HAS_PDF, HAS_HEIF = bool(find_spec("pypdfium2")), bool(find_spec("pillow_heif"))
if HAS_PDF:
    import pypdfium2 as pdfium
if HAS_HEIF:
    import pillow_heif

    pillow_heif.register_heif_opener(decode_threads=1, thumbnails=False)
Image.init()
Image.MAX_IMAGE_PIXELS = None  # `_photograph` has its own limit, which counts what is really decoded.

MAX_DECODED_PIXELS = 64_000_000
_FORMATS = ["JPEG", "PNG", "WEBP", *(["HEIF"] if HAS_HEIF else [])]
_WORD = re.compile(
    r"\\[a-z]+|([^\W\d_]{3,})"
)  # LaTeX's commands are no words, since a print does not show them
_MAX_PATHS = 100  # on a printed page. Some pens draw a stroke as many short paths.
_MAX_NEW_PHRASES = 8  # in a row, on a printed page. A header or a line that is cut off gives a few.

Fault = Literal["damaged", "locked", "too_long", "too_large", "no_extra"]
Phrase = tuple[str, str, str]  # three words in a row


class Refused(Exception):
    def __init__(self, fault: Fault) -> None:
        self.fault = fault


class Drawn(TypedDict):
    """One page."""

    width: int
    height: int
    pixels: bytes  # RGB
    starts: list[str]  # the questions that its text names


def serve(channel: Channel, request: PagesRequest) -> None:
    """Send each page of the file, and then a message that says how the reading ended."""
    fault: Fault | None = None
    try:
        # A file is known by its content, since phones and platforms change endings.
        is_pdf = b"%PDF-" in request["paper"][:1024]
        for page in _pdf(request) if is_pdf else [_drawn(_photograph(request), [])]:
            channel.send_value(page)
    except Refused as refusal:
        fault = refusal.fault
    except MemoryError:
        fault = "too_large"
    except Exception:  # Decoders raise errors of every kind.
        fault = "damaged"
    channel.send_value({"ended": fault})


def _drawn(image: Image.Image, starts: list[str]) -> Drawn:
    return Drawn(width=image.width, height=image.height, pixels=image.tobytes(), starts=starts)


def _scale(width: float, height: float) -> float:
    """Return the factor that makes a page as large as it may be, with a little room for rounding up."""
    return 0.99 * min(math.sqrt(MAX_PAGE_PIXELS / (width * height)), MAX_PAGE_SIDE / max(width, height))


def _photograph(request: PagesRequest) -> Image.Image:
    """Return a photograph upright, no larger than a page may be, and on white where it is transparent."""
    if request["paper"][4:8] == b"ftyp" and not HAS_HEIF:
        raise Refused("no_extra")
    if request["most_pages"] < 1:
        raise Refused("too_long")
    image: Image.Image = Image.open(io.BytesIO(request["paper"]), formats=_FORMATS)
    scale = min(_scale(*image.size), 1)
    size = math.ceil(image.width * scale), math.ceil(image.height * scale)
    image.draft("RGB", size)  # A JPEG can be decoded at a fraction of its size, which is much quicker.
    if image.width * image.height > MAX_DECODED_PIXELS:
        raise Refused("too_large")
    if image.mode.startswith("I"):  # `convert` would clip 16 bits of grey to white.
        image = image.point(lambda value: value / 256)
    is_clear = "A" in image.getbands() or "transparency" in image.info
    image = ImageOps.exif_transpose(image.convert("RGBA" if is_clear else "RGB").resize(size, reducing_gap=2))
    if not is_clear:
        return image
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")


def _pdf(request: PagesRequest) -> Iterator[Drawn]:
    """Yield the pages of a PDF, with their annotations. A mere print of a notebook has none worth showing."""
    if not HAS_PDF:
        raise Refused("no_extra")
    try:
        document = pdfium.PdfDocument(request["paper"])
    except pdfium.PdfiumError as error:
        is_locked = error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
        raise Refused("locked" if is_locked else "damaged") from None
    if len(document) > request["most_pages"]:
        raise Refused("too_long")
    document.init_forms()
    texts = [page.get_textpage().get_text_bounded() for page in document]
    if any(_is_print_of(notebook, document, texts) for notebook in request["notebooks"]):
        return
    for page, text in zip(document, texts):
        bare = _bare(text)
        starts = [name for name, signs in request["signs"].items() if any(_bare(s) in bare for s in signs)]
        yield _drawn(page.render(scale=_scale(*page.get_size())).to_pil().convert("RGB"), starts)
        page.close()


def _bare(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.lower())


def _is_print_of(notebook: bytes, document: Any, texts: list[str]) -> bool:
    """Return whether a PDF shows most of a notebook, and adds no page, picture or handwriting to it."""
    try:
        cells = read_cells(notebook)
    except Unreadable:
        return False
    outputs = [output for cell in cells for output in cell.outputs]
    typed = set(_phrases(" ".join(cell.text for cell in cells)))
    known = typed.union(_phrases(" ".join(output.text for output in outputs)))
    shown: set[Phrase] = set()
    for phrases in map(_phrases, texts):
        runs = [len(list(run)) for is_known, run in groupby(phrases, known.__contains__) if not is_known]
        if sum(runs) >= len(phrases) / 2 or max(runs, default=0) > _MAX_NEW_PHRASES:
            return False
        shown.update(phrases)
    pictures = sum(output.has_picture for output in outputs) + sum(len(cell.attachments) for cell in cells)
    return len(typed & shown) > len(typed) / 2 and not _has_additions(document, pictures)


def _phrases(text: str) -> list[Phrase]:
    words = list(filter(None, _WORD.findall(text.lower())))
    return list(zip(words, words[1:], words[2:]))


def _has_additions(document: Any, pictures: int) -> bool:
    """Return whether a PDF has an annotation, strokes that may be a pen's, or more than so many pictures."""
    raw = pdfium.raw
    for page in document:
        annotations = [raw.FPDFPage_GetAnnot(page, at) for at in range(raw.FPDFPage_GetAnnotCount(page))]
        if any(raw.FPDFAnnot_GetSubtype(annotation) != raw.FPDF_ANNOT_LINK for annotation in annotations):
            return True
        paths = list(page.get_objects([raw.FPDF_PAGEOBJ_PATH]))
        pictures -= len(list(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])))
        if len(paths) > _MAX_PATHS or any(map(_may_be_a_stroke, paths)) or pictures < 0:
            return True
    return False


def _may_be_a_stroke(path: Any) -> bool:
    """Return whether a path has more segments than a rule or a box, and is larger than a list's bullet."""
    left, bottom, right, top = path.get_bounds()
    return pdfium.raw.FPDFPath_CountSegments(path) > 20 and max(right - left, top - bottom) > 7
