"""F1 on whole long documents, beside the same model given only the first piece of each."""

import argparse
import json
import sys
import time
from collections import Counter
from pathlib import Path

import jsonschema

import structgen
from benchmarks.report import cores, processor, table
from benchmarks.tasks import MODEL, load_scorer, load_task, positive
from structgen.extraction.extractor import runner_of
from structgen.extraction.long.splitting import split


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds one folder per task")
    parser.add_argument("--task", default="cuad_contracts")
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--dtype", default="auto")
    parser.add_argument("--chunk-tokens", type=positive)
    parser.add_argument("--split", choices=["report", "tune"], default="report")
    parser.add_argument("--rows", type=positive)
    options = parser.parse_args()

    task, scorer = load_task(options.data, options.task), load_scorer(options.data)
    engine = structgen.load(options.model, dtype=options.dtype)
    extractor = structgen.Extractor(task.schema, model=engine, chunk_tokens=options.chunk_tokens)
    checker = jsonschema.Draft202012Validator(
        task.schema, format_checker=jsonschema.FormatChecker()
    )
    rows = task.split(options.split, options.rows)
    whole = [row.text for row in rows]
    size = runner_of(extractor).pieces.size
    openings = [text[slice(*next(split(text, size, engine.count_tokens)))] for text in whole]

    lines, invalid = [], 0
    for name, texts in {"The first piece": openings, "The whole document": whole}.items():
        start = time.perf_counter()
        results = list(extractor.map(texts))
        seconds = time.perf_counter() - start
        valid = sum(r.status != "failed" and checker.is_valid(json.loads(r.text)) for r in results)
        invalid += len(texts) - valid
        statuses = Counter(result.status for result in results)
        lines.append(
            (
                name,
                f"{sum(map(len, texts)):,}",
                f"{valid} of {len(texts)} ({statuses['truncated']} truncated)",
                f"{scorer.f1([result.value for result in results], rows):.3f}",
                f"{seconds:.0f}",
            )
        )
    print(f"{options.model} on {task.name}, in pieces of {size} tokens.")
    print(f"{cores()} cores of {processor()}.\n")
    print(table(("Given", "Characters", "Valid", "F1", "Seconds"), lines))
    return 1 if invalid else 0


if __name__ == "__main__":
    sys.exit(main())
