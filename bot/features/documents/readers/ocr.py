"""Reading a scanned page, with the `ocr` extra."""

import os
from contextlib import closing
from functools import cache
from importlib.util import find_spec
from typing import Any

from greenroom.bot.features.documents.chunks import Chunk, page_prose
from greenroom.bot.features.documents.tidy import word_mender

LONG_SIDE = 2000  # pixels; about 170 dots an inch on A4


def available() -> bool:
    return find_spec("rapidocr") is not None


@cache
def _engine() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from rapidocr import RapidOCR

    # The classifier that looks for upside-down lines turns good ones over.
    options = {"Global.use_cls": False, "Global.log_level": "critical"}
    return RapidOCR(params=options | {"EngineConfig.onnxruntime.intra_op_num_threads": 1})


def read_scan(data: bytes, page: int, place: str) -> list[Chunk]:
    import pypdfium2 as pdfium

    with closing(pdfium.PdfDocument(data)) as document:
        sheet = document[page - 1]
        picture = sheet.render(scale=min(LONG_SIDE / max(sheet.get_size()), 4)).to_pil().convert("RGB")
    found = _engine()(picture)
    text = _lines(found.boxes, found.txts) if getattr(found, "txts", None) else ""
    return page_prose(word_mender(text)(text), place, page)


def _lines(boxes: Any, words: list[str]) -> str:
    """Pieces at the same height, like the cells of a row, make one line."""
    text, bottom = "", 0.0
    for box, piece in zip(boxes, words, strict=True):
        text += (" " if box[:, 1].mean() < bottom else "\n") + piece
        bottom = box[:, 1].max()
    return text.strip()
