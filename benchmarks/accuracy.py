"""F1 of structgen, Outlines and llama-server on the same model, schemas and rows."""

import sys
import time
from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack, closing
from statistics import mean

from benchmarks.evidence import EvidenceTally, auroc
from benchmarks.peers import HOME, file_name, llama_server
from benchmarks.peers.outlines import Outlines
from benchmarks.peers.peer import Job, Peer
from benchmarks.peers.replies import Replies
from benchmarks.report import processor, progress, table
from benchmarks.tasks import Scorer, Task, load_scorer, load_task, positive, task_parser

PEERS = ("llama-server", "outlines")

Scores = dict[tuple[int, str], float]
"""F1 by number of examples and name of task."""


def score_peer(name: str, tasks: Sequence[Task], scorer: Scorer, options: Namespace) -> Scores:
    folder = HOME / "replies" / name / file_name(options.model)
    indent = llama_server.INDENT if name == "llama-server" else None
    scores: Scores = {}
    peer: Peer | None = None
    with ExitStack() as stack:
        for examples in options.examples:
            for task in tasks:
                rows = task.split(options.split, options.rows)
                job = Job.of(task, options.model, examples, indent)
                replies = Replies(folder, f"{task.name}-{examples}", job)
                label = f"{name}, {task.name}, {examples} examples"
                if missing := [row for row in rows if row not in replies]:
                    if options.cached:
                        progress(f"{label}: left out, as {len(missing)} replies are not cached")
                        continue
                    peer = peer or stack.enter_context(closing(_start(name, options.model)))
                    peer.prepare(job)
                    start = time.perf_counter()
                    for index, reply in peer.answer([row.text for row in missing]):
                        replies.add(missing[index], reply)
                    label += f", {(time.perf_counter() - start) / len(missing):.1f} s a row"
                values = [job.value(replies[row]) for row in rows]
                f1 = scores[examples, task.name] = scorer.f1(values, rows)
                progress(f"{label}: F1 {f1:.3f}, {values.count(None)} of {len(rows)} invalid")
    return scores


def _start(name: str, model: str) -> Peer:
    if name == "llama-server":
        return llama_server.LlamaServer(model, slots=4, polite=True)
    # Without instructions for it, bfloat16 is many times slower than float32.
    dtype = "bfloat16" if "bf16" in processor() else "float32"
    return Outlines(model, dtype, batch_size=20, timed=False)


def score_structgen(
    tasks: Sequence[Task], scorer: Scorer, options: Namespace
) -> tuple[Scores, dict[int, EvidenceTally]]:
    import structgen

    engine = structgen.load(options.model, dtype=options.dtype)
    scores: Scores = {}
    tallies = {examples: EvidenceTally(scorer) for examples in options.examples}
    for examples, tally in tallies.items():
        for task in tasks:
            rows = task.split(options.split, options.rows)
            extractor = structgen.Extractor(
                task.schema, model=engine, examples=task.examples(examples)
            )
            start = time.perf_counter()
            results = list(extractor.map([row.text for row in rows]))
            seconds = (time.perf_counter() - start) / len(rows)
            for row, result in zip(rows, results, strict=True):
                tally.add(task.schema, row, result)
            f1 = scores[examples, task.name] = scorer.f1([r.value for r in results], rows)
            progress(
                f"structgen, {task.name}, {examples} examples, {seconds:.1f} s a row: F1 {f1:.3f}, "
                f"{sum(result.status != 'ok' for result in results)} of {len(rows)} not ok"
            )
    return scores, tallies


def f1_table(scores: dict[str, Scores], examples: int, tasks: Sequence[str]) -> str:
    """A mean, or a better peer, is given only where nothing that it rests on is missing."""
    lines = {tool: [f1.get((examples, task)) for task in tasks] for tool, f1 in scores.items()}
    if all(peer in lines for peer in PEERS):
        pairs = zip(*(lines[peer] for peer in PEERS), strict=True)
        lines["better peer"] = [None if None in pair else max(pair) for pair in pairs]
    rows = [
        [tool, *map(_figure, line), _figure(None if None in line else mean(line))]
        for tool, line in lines.items()
    ]
    return table([f"F1 with {examples} examples", *tasks, "mean"], rows)


def evidence_table(tallies: dict[int, EvidenceTally]) -> str:
    header = ["Examples", "Non-empty values", "AUROC of confidence", "Quotes", "Not at their span"]
    rows = [
        [*map(str, (n, len(t.verdicts), _figure(auroc(t.verdicts)), t.quotes, t.misplaced_quotes))]
        for n, t in tallies.items()
    ]
    pooled = [verdict for tally in tallies.values() for verdict in tally.verdicts]
    return table(header, [*rows, ["all", str(len(pooled)), _figure(auroc(pooled)), "", ""]])


def _figure(number: float | None) -> str:
    return "-" if number is None else f"{number:.3f}"


def main() -> int:
    parser = task_parser(__doc__)
    tools = ("structgen", *PEERS)
    parser.add_argument("--rows", type=positive, help="of each task (default: the whole split)")
    parser.add_argument("--examples", type=int, nargs="+", choices=range(9), default=[0, 8])
    parser.add_argument("--only", nargs="+", choices=tools, default=tools)
    parser.add_argument("--cached", action="store_true", help="run no peer: use its kept replies")
    parser.add_argument("--dtype", default="auto", help="structgen's precision")
    options = parser.parse_args()
    tasks = [load_task(options.data, name) for name in options.tasks]
    scorer = load_scorer(options.data)

    scores = {p: score_peer(p, tasks, scorer, options) for p in PEERS if p in options.only}
    tallies: dict[int, EvidenceTally] = {}
    if "structgen" in options.only:
        ours, tallies = score_structgen(tasks, scorer, options)
        scores = {"structgen": ours, **scores}

    count = len(tasks[0].split(options.split, options.rows))
    print(f"{options.model}, {count} rows of each task's {options.split} split.")
    for examples in options.examples:
        print(f"\n{f1_table(scores, examples, options.tasks)}")
    if tallies:
        print(f"\n{evidence_table(tallies)}")
    return 1 if any(tally.misplaced_quotes for tally in tallies.values()) else 0


if __name__ == "__main__":
    sys.exit(main())
