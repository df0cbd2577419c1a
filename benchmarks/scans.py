"""Reading scans: how many labelled values stand in the text, the F1 from it, and what it costs.

The task's folder needs `images/`, with the pictures and a `labels.jsonl` that names each.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import Any

import psutil
from PIL import Image

import structgen
from benchmarks.invoice_files.content import make_invoice
from benchmarks.invoice_files.languages import LANGUAGES
from benchmarks.invoice_files.writers import as_pdf
from benchmarks.released import ROOT, unpack
from benchmarks.report import cores, processor, progress, table
from benchmarks.tasks import MODEL, Row, Scorer, load_scorer, load_task

PARTS = ("values", "f1", "pages", "text")
# How each picture is given to the reader: its extension, and how it is changed first.
FORMS: dict[str, tuple[str, Callable[[Image.Image], Image.Image] | None]] = {
    "JPEG": ("jpg", None),
    "In a PDF": ("pdf", lambda picture: picture),
    "On its side": ("png", lambda picture: picture.rotate(90, expand=True)),
    "Upside down": ("png", lambda picture: picture.rotate(180)),
    "Askew by 4 degrees": (
        "png",
        lambda picture: picture.rotate(4, Image.Resampling.BICUBIC, True, fillcolor="white"),
    ),
}
_TIMED_READ = """
import sys, time, structgen
read = structgen.read
start = time.perf_counter()
assert all(document.text for document in read(sys.argv[1]))
print(time.perf_counter() - start)
"""


def squeezed(text: str) -> str:
    """As the scorer compares: without letter case and spacing."""
    return "".join(text.casefold().split())


def share_found(texts: Sequence[str], rows: Sequence[Row], scorer: Scorer) -> float:
    found = [
        value in squeezed(text) or value in re.sub(r"(?<=\d),(?=\d{3})", "", text)
        for text, row in zip(texts, rows, strict=True)
        for _, value in scorer.leaves(row.expected, "")
    ]
    return sum(found) / len(found)


def read_as(form: str, paths: Sequence[Path], folder: Path) -> list[structgen.Document]:
    extension, change = FORMS[form]
    if change is not None:
        changed = [folder / f"{form} {path.stem}.{extension}" for path in paths]
        for path, target in zip(paths, changed, strict=True):
            change(Image.open(path).convert("RGB")).save(target)
        paths = changed
    return list(structgen.read(paths))


def values(paths: Sequence[Path], rows: Sequence[Row], scorer: Scorer, folder: Path) -> str:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from rapidocr import RapidOCR

    def line(name: str, read: Callable[[], list[str]]) -> list[str]:
        progress(name)
        start = time.perf_counter()
        share = share_found(read(), rows, scorer)
        return [name, f"{share:.0%}", f"{(time.perf_counter() - start) / len(rows):.2f}"]

    peer = RapidOCR(params={"Global.log_level": "error"})
    lines = [
        line("The transcripts", lambda: [row.text for row in rows]),
        line("RapidOCR alone", lambda: ["\n".join(peer(path).txts or ()) for path in paths]),
    ]
    for form in FORMS:
        lines.append(line(form, lambda form=form: [d.text for d in read_as(form, paths, folder)]))
    return table(["Text", "Values that stand in it", "Seconds a page"], lines)


def f1(paths: Sequence[Path], rows: Sequence[Row], scorer: Scorer, schema: Any, model: str) -> str:
    extractor, lines = structgen.Extractor(schema, model=model), []
    for name, documents in (
        ("The transcripts", [row.text for row in rows]),
        ("The pictures", structgen.read(paths)),
    ):
        progress(f"F1: {name}")
        answers = [result.data for result in extractor.map(documents)]
        lines.append([name, f"{scorer.f1(answers, rows):.3f}"])
    return table([model, "F1"], lines)


def read_in_fresh_process(path: Path, package: Path = ROOT) -> tuple[float, int]:
    """The seconds, and the peak memory of the process together with its child."""
    environment = os.environ | {"PYTHONPATH": str(package), "STRUCTGEN_CACHE": "off"}
    command = [sys.executable, "-P", "-c", _TIMED_READ, str(path)]
    peak = 0
    with psutil.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
        while process.poll() is None:
            try:
                peak = max(peak, sum(p.memory_info().rss for p in [process, *process.children()]))
            except psutil.Error:
                break
            time.sleep(0.02)
        return float(process.stdout.read()), peak


def pages(paths: Sequence[Path], folder: Path) -> str:
    lines = []
    for extension in ("pdf", "tiff"):
        costs = []
        for count in (10, 100):
            progress(f"{count} pages as {extension}")
            first, *rest = (Image.open(paths[at % 10]).convert("RGB") for at in range(count))
            first.save(scan := folder / f"scan.{extension}", save_all=True, append_images=rest)
            costs.append(read_in_fresh_process(scan))
        (few_seconds, few_bytes), (seconds, size) = costs
        times = f"{few_seconds:.0f} s, {seconds:.0f} s: {seconds / few_seconds:.1f}x"
        memory = f"{few_bytes / 1e6:.0f} MB, {size / 1e6:.0f} MB: {size / few_bytes:.2f}x"
        lines.append([extension.upper(), times, memory])
    return table(["10 pages, and 100", "Time", "Peak memory"], lines)


def text_layer(commit: str, folder: Path, rounds: int = 7) -> str:
    packages, lines = [unpack(commit, folder / "released"), ROOT], []
    for package in packages:
        subprocess.run(
            [sys.executable, "-m", "compileall", "-q", package / "structgen"], check=True
        )
    for name, files, count in (
        ("One invoice", 1, 8),
        ("100 invoices", 100, 8),
        ("2,000 rows", 1, 2000),
    ):
        (inputs := folder / name).mkdir()
        for number in range(files):
            dice = random.Random(number)
            invoice = as_pdf(make_invoice(dice, LANGUAGES[0], count), dice)
            (inputs / f"{number}.pdf").write_bytes(invoice)
        taken = [[read_in_fresh_process(inputs, p)[0] for p in packages] for _ in range(rounds)]
        then, now = map(median, zip(*taken, strict=True))
        lines.append([name, f"{then:.2f}", f"{now:.2f}", f"{now / then:.2f}"])
    return table(["PDFs with text", f"Seconds, {commit}", "Seconds, now", "Ratio"], lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds one folder per task")
    parser.add_argument("--task", default="sroie_receipts")
    parser.add_argument("--model", default=MODEL, help="a hub name or a folder")
    parser.add_argument("--commit", default="159c7a1", help="to compare PDFs with text against")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    images, scorer = options.data / options.task / "images", load_scorer(options.data)
    schema = load_task(options.data, options.task).schema
    labels = list(map(json.loads, (images / "labels.jsonl").read_text("utf-8").splitlines()))
    rows = [Row(each["id"], each["text"], each["expected"]) for each in labels]
    paths = [images / each["image"] for each in labels]
    os.environ["STRUCTGEN_CACHE"] = "off"

    print(f"{len(rows)} pictures; {cores()} cores of {processor()}.")
    with tempfile.TemporaryDirectory() as name:
        parts = {
            "values": lambda: values(paths, rows, scorer, Path(name)),
            "f1": lambda: f1(paths, rows, scorer, schema, options.model),
            "pages": lambda: pages(paths, Path(name)),
            "text": lambda: text_layer(options.commit, Path(name)),
        }
        for part in options.parts:
            print(f"\n{parts[part]()}", flush=True)


if __name__ == "__main__":
    main()
