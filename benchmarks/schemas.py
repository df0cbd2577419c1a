"""Real JSON Schemas, beside plain llguidance: coverage, validity on noise and the cost of a mask.

python -m benchmarks.schemas FOLDER, where FOLDER holds jsonschemabench-500.jsonl.
"""

import argparse
import json
import re
import statistics
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from time import thread_time
from typing import Any

import jsonschema
import llguidance
import numpy as np
from referencing import Registry

from benchmarks.report import processor, progress, table
from structgen import Extractor, SchemaError
from structgen.filters import SchemaFilter
from structgen.filters.constraints.constraint import Constraint
from structgen.filters.vocabulary import Vocabulary
from structgen.schemas.spelling import Unspellable
from structgen.testing import noise

BUDGET = 8192  # tokens for saying an instance
PLAIN_BUDGET = 512  # tokens for plain llguidance on noise
# The same spacing as ours, so that both can follow one path of tokens.
SPACING = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
REASONS = {
    r"the key .* is not allowed": "a key that the schema does not declare",
    r"does not match": "a string outside the format or pattern as enforced",
    r"expected an? (number|integer)": "a number beyond the digit limits, or another type",
    r"expected": "no type or option takes it",
}


@dataclass
class Tally:
    builds: list[float] = field(default_factory=list)
    valid_on_noise: int = 0
    said: Counter[bool] = field(default_factory=Counter)  # by the instance's validity
    seconds: float = 0.0  # for masks, on the paths that both follow


def is_valid(schema: Any, text: str | bytes) -> bool:
    draft = jsonschema.validators.validator_for(schema)
    judge = draft(schema, registry=Registry(), format_checker=draft.FORMAT_CHECKER)
    try:
        return judge.is_valid(json.loads(text))
    except ValueError:
        return False


def has(mask: Any, token: int) -> bool:
    return bool(mask[token >> 5] >> (token & 31) & 1)


class Comparison:
    def __init__(self, tokenizer_json: str, eos: int, seed: int) -> None:
        self.vocabulary = Vocabulary(tokenizer_json, [eos])
        self.tokenizer = llguidance.LLTokenizer(tokenizer_json, eos_token=eos)
        self.eos = eos
        self.model = noise(seed)
        self.random = np.random.default_rng(seed)
        self.ours, self.plain = Tally(), Tally()
        self.instances: Counter[bool] = Counter()
        self.unsaid: Counter[str] = Counter()
        self.masks = 0
        self.faults: list[str] = []
        Constraint([SchemaFilter({"type": "string"})], self.vocabulary, BUDGET).mask()  # warm up

    def add(self, name: str, schema: Any, tests: list[dict[str, Any]], on_noise: bool) -> None:
        ours, plain = self.build(name, schema), self.build_plain(schema)
        if ours and on_noise:
            result = Extractor(ours.schema, model=self.model).run("Some text.")
            if result.status != "failed" and is_valid(schema, result.text):
                self.ours.valid_on_noise += 1
            else:
                self.faults.append(f"{name}: invalid on noise: {result.error}")
        if plain and on_noise:
            self.plain.valid_on_noise += is_valid(schema, self.babble(plain.deep_copy()))
        for test in tests:
            self.instances[test["valid"]] += 1
            reason = self.say(ours, plain, test) if ours else "the schema is refused"
            if reason is None and not test["valid"]:
                self.faults.append(f"{name}: an instance labelled invalid can be said")
            if reason and test["valid"]:
                self.unsaid[reason] += 1
                progress(f"{name}: unsaid: {reason}")
            self.ours.said[test["valid"]] += reason is None
            if plain:
                self.plain.said[test["valid"]] += self.plain_says(plain, ours, test["data"])

    def build(self, name: str, schema: Any) -> SchemaFilter | None:
        """Timed from the dict to the first mask."""
        start = thread_time()
        try:
            built = SchemaFilter(schema)
            Constraint([built], self.vocabulary, BUDGET).mask()
        except SchemaError as error:
            progress(f"{name}: refused: {error}")
            return None
        self.ours.builds.append(thread_time() - start)
        return built

    def build_plain(self, schema: Any) -> llguidance.LLMatcher | None:
        start = thread_time()
        try:
            grammar = llguidance.LLMatcher.grammar_from_json_schema(schema, overrides=SPACING)
        except ValueError:
            return None
        matcher = llguidance.LLMatcher(self.tokenizer, grammar, log_level=0)
        matcher.compute_bitmask()
        if matcher.is_error():
            return None
        self.plain.builds.append(thread_time() - start)
        return matcher

    def babble(self, matcher: llguidance.LLMatcher) -> bytes:
        """What uniformly random logits write under plain llguidance."""
        tokens: list[int] = []
        while len(tokens) < PLAIN_BUDGET and not matcher.is_stopped():
            bits = np.unpackbits(
                np.frombuffer(matcher.compute_bitmask(), np.uint8), None, None, "little"
            )
            token = int(self.random.choice(np.flatnonzero(bits.view(bool))))
            if token == self.eos:
                break
            matcher.consume_token(token)
            tokens.append(token)
        return self.vocabulary.decode(tokens)

    def plain_says(self, plain: llguidance.LLMatcher, ours: SchemaFilter | None, data: Any) -> bool:
        """In the instance's own key order, or in ours."""
        texts = [json.dumps(data, ensure_ascii=False)]
        try:
            texts += [ours.spell(data)] if ours else []
        except Unspellable:
            texts = texts[:1]
        paths = (self.vocabulary.encode(text.encode(errors="replace")) for text in texts)
        return any(self.follows(plain, tokens) for tokens in paths)

    def follows(self, plain: llguidance.LLMatcher, tokens: list[int]) -> bool:
        matcher = plain.deep_copy()
        return matcher.try_consume_tokens(tokens) == len(tokens) and matcher.is_accepting()

    def say(
        self, ours: SchemaFilter, plain: llguidance.LLMatcher | None, test: dict[str, Any]
    ) -> str | None:
        """Why the instance cannot be said, or None if it passes every mask and comes out whole."""
        reason = None
        try:
            text = ours.spell(test["data"])
        except Unspellable as error:
            # The masks have the last word, so they are still asked about the plain spelling.
            text = json.dumps(test["data"], ensure_ascii=False)
            known = (label for sign, label in REASONS.items() if re.search(sign, error.reason))
            reason = next(known, "other")
        tokens = self.vocabulary.encode(text.encode(errors="replace"))
        constraint = Constraint([ours], self.vocabulary, BUDGET, source=text)
        start = thread_time()
        done = 0
        while done < len(tokens):
            if not has(constraint.mask(), tokens[done]):
                # Forced text may be split into other tokens than the tokenizer chose.
                forced = constraint.forced()[:1]
                rest, piece = self.vocabulary.decode(tokens[done:]), self.vocabulary.decode(forced)
                if not forced or not rest.startswith(piece):
                    return reason or "a mask refuses it"
                tokens[done:] = forced + self.vocabulary.encode(rest[len(piece) :])
            constraint.advance(tokens[done])
            done += 1
            if constraint.looping:
                return reason or "it is taken for a loop"
        seconds = thread_time() - start
        if not has(constraint.mask(), self.eos):
            return reason or "a mask refuses it"
        if constraint.close(eos=True).text != text.encode(errors="replace"):
            return reason or "it comes out changed"  # as a repeated item of a set does
        if plain and test["valid"]:
            self.time_plain(plain.deep_copy(), tokens, seconds)
        return None

    def time_plain(self, matcher: llguidance.LLMatcher, tokens: list[int], ours: float) -> None:
        start = thread_time()
        for token in tokens:
            has(np.frombuffer(matcher.compute_bitmask(), np.int32), token)
            if not matcher.consume_token(token):
                return
        self.plain.seconds += thread_time() - start
        self.ours.seconds += ours
        self.masks += len(tokens)

    def report(self, schemas: int, on_noise: bool) -> str:
        def share(count: int, total: int) -> str:
            return f"{count} of {total} ({count / max(total, 1):.1%})"

        def column(tally: Tally) -> list[str]:
            return [
                share(len(tally.builds), schemas),
                share(tally.valid_on_noise, len(tally.builds)) if on_noise else "not run",
                share(tally.said[True], self.instances[True]),
                share(tally.said[False], self.instances[False]),
                f"{statistics.median(tally.builds or [0]) * 1e3:.1f} ms",
                f"{tally.seconds / max(self.masks, 1) * 1e6:.0f} µs",
            ]

        labels = [
            "Schemas that build",
            "Valid output from a random model",
            "Valid instances that the grammar allows",
            "Invalid instances that the grammar allows",
            "Median build, to the first mask",
            f"Mask, advance and loop check, mean of {self.masks:,}",
        ]
        rows = zip(labels, column(self.ours), column(self.plain), strict=True)
        reasons = ((reason, str(count)) for reason, count in self.unsaid.most_common())
        ratio = self.ours.seconds / self.plain.seconds if self.masks else float("nan")
        return "\n\n".join(
            [
                table(["", "structgen", "plain llguidance"], rows),
                f"A mask costs {ratio:.2f} times plain llguidance's. CPU time on {processor()}.",
                table(["Why a valid instance cannot be said", "Instances"], reasons),
                *self.faults,
            ]
        )


def main() -> int:
    from huggingface_hub import hf_hub_download

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--eos", default="<|im_end|>", help="the tokenizer's end token")
    parser.add_argument("--every", type=int, default=1, help="take every n-th schema")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-noise", action="store_true", help="skip the slow part")
    options = parser.parse_args()
    path = options.folder / "jsonschemabench-500.jsonl"
    if not path.is_file():
        parser.error(f"{path} does not exist")
    rows = [json.loads(line) for line in path.read_bytes().splitlines()][:: options.every]

    tokenizer_json = Path(hf_hub_download(options.model, "tokenizer.json")).read_text("utf-8")
    added = {token["content"]: token["id"] for token in json.loads(tokenizer_json)["added_tokens"]}
    comparison = Comparison(tokenizer_json, added[options.eos], options.seed)
    for number, row in enumerate(rows, 1):
        comparison.add(row["id"], row["schema"], row["tests"], not options.no_noise)
        if number % 50 == 0:
            progress(f"{number} of {len(rows)} schemas, {len(comparison.faults)} faults")
    print(comparison.report(len(rows), not options.no_noise))
    return 1 if comparison.faults else 0


if __name__ == "__main__":
    sys.exit(main())
