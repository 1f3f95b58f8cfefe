"""Made-up work on paper: photographs as phones save them, and PDFs."""

import io
import textwrap

from matplotlib import rc_context
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont

# It has a page, and a password that is not the empty one.
LOCKED = (
    b"%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
    b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]>>endobj\n"
    b"4 0 obj<</Filter/Standard/V 1/R 2/P -4/O(" + b"o" * 32 + b")/U(" + b"u" * 32 + b")>>endobj\n"
    b"trailer<</Root 1 0 R/Encrypt 4 0 R/ID[(a)(a)]>>\n%%EOF"
)


def sheet(text, width=300):
    """Return an upright sheet, whose top left corner is red."""
    image = Image.new("RGB", (width, width * 4 // 3), "#f6f1e4")
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, width // 10, width // 10), "red")
    font = ImageFont.load_default(width // 22) if width > 300 else None
    draw.multiline_text((width // 8, width // 6), text, "#1b2a6b", font, spacing=width // 16)
    return image


def photograph(text="proof", kind="JPEG", width=300):
    """Return a sheet as a phone saves it: on its side, with EXIF that says so and names the owner."""
    if kind == "HEIF":
        import pillow_heif

        pillow_heif.register_heif_opener()
    exif, saved = Image.Exif(), io.BytesIO()
    exif[0x0112], exif[0x013B] = 6, "THE-OWNER"
    sheet(text, width).rotate(90, expand=True).save(saved, kind, exif=exif.tobytes())
    return saved.getvalue()


def scanned(pages=2):
    """Return a PDF of sheets that lie on their sides, on pages whose rotation sets them upright."""
    import pypdfium2

    sheets = [sheet(f"page {number}").rotate(90, expand=True) for number in range(pages)]
    plain, turned = io.BytesIO(), io.BytesIO()
    sheets[0].save(plain, "PDF", save_all=True, append_images=sheets[1:])
    document = pypdfium2.PdfDocument(plain.getvalue())
    for page in document:
        page.set_rotation(90)
    document.save(turned)
    return turned.getvalue()


def typeset(*texts, stroke=False):
    """Return a PDF with a page of real text for each of `texts`, and perhaps a stroke of a pen on each."""
    saved = io.BytesIO()
    with rc_context({"pdf.fonttype": 42, "text.parse_math": False}), PdfPages(saved) as pdf:
        for text in texts:
            figure = Figure((8, 11))
            figure.text(0.05, 0.95, textwrap.fill(text, 90), va="top")
            if stroke:
                figure.add_axes((0, 0, 1, 0.3), frame_on=False, xticks=[], yticks=[]).plot([0, 1] * 30)
            pdf.savefig(figure)
    return saved.getvalue()


def slow_to_draw():
    """Return a PDF whose one page is painted over a hundred thousand times."""
    strokes = b"0 0 m 99 1 l 99 99 l 1 99 l f\n" * 100_000
    return (
        b"%%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
        b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]/Contents 4 0 R>>endobj\n"
        b"4 0 obj<</Length %d>>stream\n%sendstream endobj\ntrailer<</Root 1 0 R>>\n%%%%EOF"
    ) % (len(strokes), strokes)


def empty_pages(count):
    import pypdfium2

    document, saved = pypdfium2.PdfDocument.new(), io.BytesIO()
    for _ in range(count):
        document.new_page(600, 800)
    document.save(saved)
    return saved.getvalue()


def is_upright(content):
    image = Image.open(io.BytesIO(content)).convert("RGB")
    red, green, _ = image.getpixel((image.width // 30, image.width // 30))
    return image.height > image.width and red > 200 and green < 80
