"""Has the sandbox decode a PDF or a photograph, and encodes the pixels that come out."""

import io
from typing import NamedTuple

from grader.core import wire
from grader.core.limits import MEGABYTE, Limits
from grader.sandbox.host.backends import Backend, open_backend
from grader.sandbox.host.process import Process, Stopped
from grader.sandbox.protocol import MAX_PAGE_PIXELS, MAX_PAGE_SIDE, Message, PagesRequest

LIMITS = Limits(cpu_seconds=30, memory_mb=1024)  # for one file


class DrawnPage(NamedTuple):
    image: bytes  # WebP
    starts: list[str]  # the questions that its text names


class NotDrawn(Exception):
    """A file gave no pages. `fault` is a `Fault` of the guest's, or "too_slow"."""

    def __init__(self, fault: str) -> None:
        self.fault = fault


def open_decoder() -> Backend:
    return open_backend(LIMITS, ["PIL"], {}, "grader.sandbox.guest.pages")


def draw_pages(decoder: Backend, request: PagesRequest) -> list[DrawnPage]:
    """Return the pages of one file, or raise NotDrawn. Each file has a process of its own."""
    process, pages = Process(decoder), list[DrawnPage]()
    try:
        process.limit_memory()
        process.allow(LIMITS.cpu_seconds)
        process.send(wire.encode(request))
        while "ended" not in (message := process.receive(3 * MAX_PAGE_PIXELS + MEGABYTE)):
            if len(pages) >= request["most_pages"]:
                raise NotDrawn("too_long")
            pages.append(_encoded(message, request))
    except Stopped as stopped:
        faults = {"timeout": "too_slow", "out_of_memory": "too_large"}
        raise NotDrawn(faults.get(stopped.outcome, "damaged")) from None
    finally:
        process.end()
    if message["ended"]:
        raise NotDrawn(str(message["ended"]))
    return pages


def _encoded(message: Message, request: PagesRequest) -> DrawnPage:
    """Encode one page. The file may have taken over its decoder, so nothing in the message is trusted."""
    from PIL import Image

    try:
        width, height = int(message["width"]), int(message["height"])
        if max(width, height) > MAX_PAGE_SIDE or 3 * width * height != len(message["pixels"]):
            raise NotDrawn("damaged")
        encoded = io.BytesIO()
        Image.frombytes("RGB", (width, height), message["pixels"]).save(encoded, "WEBP", quality=70, method=0)
        return DrawnPage(encoded.getvalue(), [name for name in request["signs"] if name in message["starts"]])
    except (LookupError, TypeError, ValueError, OverflowError):
        raise NotDrawn("damaged") from None
