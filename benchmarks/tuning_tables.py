"""The tables of `benchmarks.tuning`, from the results that its parts have kept."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.peers.trained import PEERS, f1_on
from benchmarks.report import table
from benchmarks.tasks import load_task
from structgen.evaluation.report import calibration_error

PRECISION = 0.95

Results = dict[str, dict[str, Any]]
"""What each part found on one task."""


def tables(data: Path, output: Path) -> str:
    parts = []
    for group in sorted(output.glob("*-rows"), reverse=True):
        tasks = {
            folder.name: {file.stem: json.loads(file.read_text()) for file in folder.glob("*.json")}
            for folder in sorted(group.glob("*/"))
        }
        machines = {found["machine"] for results in tasks.values() for found in results.values()}
        parts.append(f"Trained on {group.name.replace('-', ' ')}; {'; '.join(sorted(machines))}.")
        if scored := {name: results for name, results in tasks.items() if "score" in results}:
            parts.append(own_table(scored))
        if rows := [row for name in tasks for row in _peer_rows(data, name, tasks[name])]:
            header = ["Task", "Peer", "Its base", "Fields", "Minutes", "Its F1", "Ours on those"]
            parts.append(table(header, rows))
    return "\n\n".join(parts) or f"{output} has no results yet."


def own_table(tasks: dict[str, Results]) -> str:
    header = ["Task", "Rows", "Student", "Minutes", "Peak GB", "F1", "Calibration error"]
    header += [f"Accepted at {PRECISION}", "Right", "Documents a second", "Times the default's"]
    rows = []
    for name, results in tasks.items():
        tuned, score = results["tune"], results["score"]
        speed, default = score["documents_per_second"], score.get("default_documents_per_second")
        rows.append(
            [
                *(name, str(tuned["rows"]), tuned["report"]["student"]),
                *(f"{tuned['seconds'] / 60:.1f}", f"{tuned['peak_bytes'] / 1e9:.1f}"),
                *_pooled([score]),
                *(f"{speed:.1f}", f"{speed / default:.0f}" if default else "-"),
            ]
        )
    together = _pooled([results["score"] for results in tasks.values()])
    return table(header, [*rows, ["all (mean F1, values pooled)", *[""] * 4, *together, "", ""]])


def _pooled(scores: Sequence[dict[str, Any]]) -> list[str]:
    error = calibration_error(pair for score in scores for pair in score["confidences"])
    answered, accepted, right = (
        sum(score[key] for score in scores) for key in ("answered", "accepted", "accepted_right")
    )
    return [
        f"{mean(score['f1'] for score in scores):.3f}",
        "-" if error is None else f"{error:.3f}",
        f"{accepted / answered:.1%}" if answered else "-",
        f"{right / accepted:.1%}" if accepted else "-",
    ]


def _peer_rows(data: Path, name: str, results: Results) -> Iterator[list[str]]:
    for peer in filter(results.__contains__, PEERS):
        found, ours = results[peer], "-"
        if "score" in results:
            values = results["score"]["values"]
            ours = f"{f1_on(found['fields'], values, load_task(data, name), data):.3f}"
        figures = str(len(found["fields"])), f"{found['seconds'] / 60:.1f}", f"{found['f1']:.3f}"
        yield [name, peer, found["base"] or "none", *figures, ours]
