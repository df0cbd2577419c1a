"""RapidOCR's two models: one finds the lines of a picture, and one reads a line."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from structgen.documents.formats.scans.sizes import pages_worth

Pixels: TypeAlias = NDArray[Any]  # rows of blue, green and red

STRIP_HEIGHT = 48
_STEP = 8  # the model gives a letter, or none, for each so many pixels of a strip
_PIXELS_SEARCHED = 1_500_000  # enough for 6-point type on A4; memory grows with it
_MOST_ENLARGED = 1.5
_BLOCK = 32  # the model takes sides that are a multiple of it
_OVERLAP = 4 * _BLOCK
_MOST_LINES = 5000
_MOST_THREADS = 8


class Letter(NamedTuple):
    text: str
    x: float  # about its middle, in the strip
    chance: float
    starts_word: bool


def find_lines(pixels: Pixels) -> NDArray[np.float32]:
    """The four corners of each."""
    height, width = pixels.shape[:2]
    scale = math.sqrt(_PIXELS_SEARCHED / (height * width))
    scale = min(max(scale, min(scale * math.sqrt(pages_worth(width, height)), 1)), _MOST_ENLARGED)
    size = [_BLOCK * math.ceil(side * scale / _BLOCK) for side in (width, height)]
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    chances = _chances_of_text(small)
    found, _ = _finder().postprocess_op(chances[None, None], chances.shape)
    corners = np.reshape(found, (-1, 4, 2)) * (width / size[0], height / size[1])
    return np.asarray(corners, np.float32)


def _chances_of_text(pixels: Pixels) -> Pixels:
    """For each pixel. A long picture is searched in parts, so that it needs no more memory."""
    height, width = pixels.shape[:2]
    if height * width < 1.15 * _PIXELS_SEARCHED:
        return np.asarray(_finder().session(_finder().get_preprocess()(pixels))[0, 0])
    axis = int(width > height)
    length = pixels.shape[axis]
    half = length // 2 // _BLOCK * _BLOCK
    first, _ = np.split(pixels, [half + _OVERLAP], axis)
    _, second = np.split(pixels, [half - _OVERLAP], axis)
    before, _ = np.split(_chances_of_text(first), [half], axis)
    _, after = np.split(_chances_of_text(second), [_OVERLAP], axis)
    return np.concatenate([before, after], axis)


def read_strips(strips: Sequence[Pixels]) -> list[list[Letter]]:
    """Each strip shows one line, upright and `STRIP_HEIGHT` high."""
    if not strips:
        return []
    read = _engine().recognize_txt(list(strips))
    return list(map(_letters, read.txts, read.word_results))


def _letters(text: str, details: Any) -> list[Letter]:
    steps = chain.from_iterable(details.word_cols)
    return [
        Letter(letter, _STEP * (next(steps) + 0.5), chance, before.isspace())
        for before, letter, chance in zip(f" {text}", text, details.confs, strict=False)
        if not letter.isspace()
    ]


@cache
def _finder() -> Any:
    _engine()(np.zeros((_BLOCK, _BLOCK, 3), np.uint8))  # its first call loads the model
    return _engine().text_det


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    # Named outright, since RapidOCR would download a model that it misses.
    models = files("rapidocr") / "models"
    return RapidOCR(
        params={
            "Global.log_level": "critical",
            "Global.use_preprocess_img": False,
            "Global.use_vertical_padding": False,
            "Global.use_cls": False,
            "Global.use_rec": False,
            "Global.return_word_box": True,
            "Det.model_path": str(models / "PP-OCRv6_det_small.onnx"),
            "Det.limit_side_len": 32,
            "Det.max_candidates": _MOST_LINES,
            "Rec.model_path": str(models / "PP-OCRv6_rec_small.onnx"),
            # Alone and unpadded, a line costs least, and reads the same whatever is beside it.
            "Rec.rec_batch_num": 1,
            "Rec.rec_img_shape": [3, STRIP_HEIGHT, 2 * STRIP_HEIGHT],
            "EngineConfig.onnxruntime.intra_op_num_threads": min(
                cv2.getNumberOfCPUs(), _MOST_THREADS
            ),
        }
    )
