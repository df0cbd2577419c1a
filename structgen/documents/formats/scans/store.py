"""A page is recognised once. What was found is kept under the digest of its file."""

from __future__ import annotations

import gzip
import json
import os
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_cache_dir

from structgen.documents.formats.layout.geometry import UNORDERED
from structgen.documents.formats.scans.recognition import Recognition
from structgen.documents.printed import Placed
from structgen.errors import InputError
from structgen.extras import import_extra

if TYPE_CHECKING:
    from PIL.Image import Image

    from structgen.documents.io.errands import Errand

_VERSION = 2  # raise it when the same picture would be recognised otherwise


def recognised(
    errand: Errand, number: int, draw: Callable[[], Image], store: str | None
) -> Recognition:
    """The page with this `number`. It is drawn only if the folder `store` does not have it."""
    if store == "":
        store = os.path.join(user_cache_dir("structgen", appauthor=False), "ocr")
    name = f"{errand.digest[2:]}-{number}.json.gz"
    path = Path(store, f"v{_VERSION}", errand.digest[:2], name) if store else None
    if path is not None:
        with suppress(OSError, EOFError, zlib.error, ValueError, TypeError):  # then it is made anew
            return _decoded(gzip.decompress(path.read_bytes()))
    with errand.unlimited():
        for module in ("rapidocr", "onnxruntime", "cv2", "PIL"):
            import_extra(module, "ocr", "Recognising text", MissingRecogniser)
        from structgen.documents.formats.scans.recognising import recognise
    picture = draw()
    with errand.unlimited():
        data = _encoded(recognise(picture))
    if path is not None:
        try:
            _keep(path, gzip.compress(data))
        except OSError as error:
            errand.warnings.append(
                f"Recognised pages cannot be kept in {store} ({error.strerror}), so each run "
                "recognises them again. Set STRUCTGEN_CACHE to another folder."
            )
    return _decoded(data)  # rounded as it will be next time, so that the text is the same


class MissingRecogniser(InputError):
    """The extra is not installed, which need not fail a file that has other pages."""


def _encoded(found: Recognition) -> bytes:
    words = [
        [text, *(round(each, 1) for each in (x, y, width, size)), round(angle, 5), round(sure, 4)]
        for text, x, y, width, size, angle, _, sure, *_ in found.words
    ]
    strokes = [[round(each, 1) for each in (*start, *end)] for start, end in found.strokes]
    return json.dumps([found.width, found.height, words, strokes, found.fault]).encode()


def _decoded(data: bytes) -> Recognition:
    width, height, words, strokes, fault = json.loads(data)
    placed = [
        Placed(text, x, y, length, size, angle, UNORDERED, sure)
        for text, x, y, length, size, angle, sure in words
    ]
    return Recognition(width, height, placed, [((a, b), (c, d)) for a, b, c, d in strokes], fault)


def _keep(path: Path, data: bytes) -> None:
    """Only its owner can read the file, and no reader ever sees a part of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
        draft.write(data)
    os.replace(draft.name, path)
