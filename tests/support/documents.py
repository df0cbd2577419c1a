"""Reading a file as users do, and small PDF and Word files with exactly the content asked for."""

import io
import tempfile
import zipfile
from pathlib import Path

from structgen.documents.reading import Inputs, ReadOptions

SAMPLES = Path(__file__).parent.parent / "documents" / "samples"

RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
NAMESPACES = (
    f'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:r="{RELATIONS}" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
)
PICTURE = "q 600 0 0 780 5 5 cm BI /W 1 /H 1 /CS /G /BPC 8 ID x EI Q\n"


def documents(name, content, **options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(Inputs([str(path)], ReadOptions(**options)))


def text_of(name, content, **options):
    (document,) = documents(name, content, **options)
    assert document.error is None
    return document.text


def shown(x, y, text, size=10, turn="1 0 0 1"):
    """PDF operators that draw one piece of text."""
    escaped = text.replace("(", r"\(").replace(")", r"\)")
    return f"BT /F {size} Tf {turn} {x} {y} Tm ({escaped}) Tj ET\n"


def column(x, y, lines, pitch=12):
    return "".join(shown(x, y - pitch * index, line) for index, line in enumerate(lines))


def pdf(*pages, page="", catalog="", stream="", font="", objects=()):
    """Each page is its content. `objects` are numbered from 4."""
    first = 4 + len(objects)
    kids = " ".join(f"{first + 2 * index} 0 R" for index in range(len(pages)))
    bodies = [
        f"<</Type/Catalog/Pages 2 0 R {catalog}>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        f"<</Type/Font/Subtype/Type1/BaseFont/Helvetica {font or '/Encoding/WinAnsiEncoding'}>>",
        *objects,
    ]
    for content in pages:
        bodies += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents {len(bodies) + 2} 0 R"
            f"/Resources<</Font<</F 3 0 R>>>> {page}>>",
            f"<</Length {len(content)} {stream}>>\nstream\n{content}\nendstream",
        ]
    text, table = "%PDF-1.7\n", f"xref\n0 {len(bodies) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(bodies, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{body}\nendobj\n"
    trailer = f"trailer\n<</Size {len(bodies) + 1}/Root 1 0 R>>\nstartxref\n{len(text)}\n%%EOF\n"
    return (text + table + trailer).encode("latin-1")


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def docx(body, prologue="", files=None, **parts):
    """`parts` are by their kind, such as footnotes; `files` are related by their own name."""
    files = files or {}
    targets = {kind: f"{kind}.xml" for kind in parts} | {name: name for name in files}
    return zipped(
        {
            "[Content_Types].xml": "<Types/>",
            "_rels/.rels": _relations({"officeDocument": "word/document.xml"}),
            "word/document.xml": prologue + _part("document", f"<w:body>{body}</w:body>"),
            "word/_rels/document.xml.rels": _relations(targets | {"image": "NULL"}),
            **{f"word/{kind}.xml": _part(kind, content) for kind, content in parts.items()},
            **{f"word/{name}": content for name, content in files.items()},
        }
    )


def _part(root, content):
    return f"<w:{root} {NAMESPACES}>{content}</w:{root}>"


def _relations(targets):
    listed = "".join(
        f'<Relationship Id="{kind}" Type="{RELATIONS}/{kind}" Target="{target}"/>'
        for kind, target in targets.items()
    )
    return f"<Relationships>{listed}</Relationships>"
