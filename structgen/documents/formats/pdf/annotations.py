"""What lies on top of a page: filled form fields, typed-in text, comments, links and strikes."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from typing import Any

import pypdfium2.raw as raw

from structgen.documents.formats.layout.page import Annotations, Stroke
from structgen.documents.formats.lines import tick_box, visible

_BOXES = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_CHOICES = (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)


def annotations_of(page: Any, form: Any) -> Annotations:
    found = Annotations()
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        if annotation := raw.FPDFPage_GetAnnot(page, index):
            try:
                _add(annotation, page, form, found)
            finally:
                raw.FPDFPage_CloseAnnot(annotation)
    return found


def _add(annotation: Any, page: Any, form: Any, found: Annotations) -> None:
    kind = raw.FPDFAnnot_GetSubtype(annotation)
    if (
        kind == raw.FPDF_ANNOT_POPUP
        or raw.FPDFAnnot_GetFlags(annotation) & raw.FPDF_ANNOT_FLAG_HIDDEN
    ):
        return
    if kind == raw.FPDF_ANNOT_LINK:
        action = raw.FPDFLink_GetAction(raw.FPDFAnnot_GetLink(annotation))
        if size := raw.FPDFAction_GetURIPath(page.pdf, action, None, 0):
            raw.FPDFAction_GetURIPath(
                page.pdf, action, uri := ctypes.create_string_buffer(size), size
            )
            found.links.append(("", visible(uri.value.decode(errors="replace"))))
        return
    if kind == raw.FPDF_ANNOT_STRIKEOUT:
        found.strikes += _middle_lines(annotation)
    is_field = kind == raw.FPDF_ANNOT_WIDGET
    text = _value(annotation, form) if is_field else _entry(annotation, b"Contents")
    if text and (is_field or kind == raw.FPDF_ANNOT_FREETEXT):
        raw.FPDFAnnot_GetRect(annotation, box := raw.FS_RECTF())
        found.entries.append((text, (box.left, box.top, box.right, box.bottom)))
    elif text:
        author = _entry(annotation, b"T")
        found.comments.append(f"[Comment by {author}: {text}]" if author else f"[Comment: {text}]")


def _middle_lines(annotation: Any) -> Iterator[Stroke]:
    """Of each stretch of text that it marks. The first two corners lie along the text."""
    count = raw.FPDFAnnot_CountAttachmentPoints(annotation)
    for index in range(count):
        raw.FPDFAnnot_GetAttachmentPoints(annotation, index, quad := raw.FS_QUADPOINTSF())
        right = (quad.x3 + quad.x4 - quad.x1 - quad.x2) / 4
        up = (quad.y3 + quad.y4 - quad.y1 - quad.y2) / 4
        yield (quad.x1 + right, quad.y1 + up), (quad.x2 + right, quad.y2 + up)
    if not count:
        raw.FPDFAnnot_GetRect(annotation, box := raw.FS_RECTF())
        middle = (box.top + box.bottom) / 2
        yield (box.left, middle), (box.right, middle)


def _value(widget: Any, form: Any) -> str:
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget) if form else -1
    if kind < 0:  # merging PDFs often keeps the fields but loses the form that listed them
        state = _entry(widget, b"AS")
        return tick_box(state != "Off") if state else _entry(widget, b"V")
    if kind in _BOXES:
        return tick_box(bool(raw.FPDFAnnot_IsChecked(form, widget)))
    if kind in _CHOICES:
        options = range(raw.FPDFAnnot_GetOptionCount(form, widget))
        chosen = [at for at in options if raw.FPDFAnnot_IsOptionSelected(form, widget, at)]
        if chosen:
            return ", ".join(
                _string(raw.FPDFAnnot_GetOptionLabel, form, widget, at) for at in chosen
            )
    return _string(raw.FPDFAnnot_GetFormFieldValue, form, widget)


def _entry(annotation: Any, key: bytes) -> str:
    return _string(raw.FPDFAnnot_GetStringValue, annotation, key)


def _string(function: Any, *arguments: Any) -> str:
    size = function(*arguments, None, 0)
    buffer = (raw.FPDF_WCHAR * (size // 2))()
    function(*arguments, buffer, size)
    return " ".join(visible(bytes(buffer).decode("utf-16-le", "replace")).split())
