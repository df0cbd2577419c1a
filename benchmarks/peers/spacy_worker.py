"""spaCy's NER in the configuration that `spacy init config --optimize accuracy` recommends."""

import json
import random
import sys
import time
from typing import Any

import spacy
import torch
from spacy.cli.init_config import init_config
from spacy.training import Example
from spacy.util import compile_infix_regex, filter_spans, load_model_from_config, minibatch

from benchmarks.peers.pace import rate_share

# Its own schedule is for 20,000 large batches, of which a few minutes would not end the warm-up.
_BATCH = 8
_RATES = {False: 1e-3, True: 1e-4}  # by whether it is a transformer
_MOST_EPOCHS = {False: 60, True: 30}
_UNSPACED = "[\u0e00-\u0eff\u3040-\u9fff\uff00-\uffef\u3001\u3002]"  # each is a token


def pipeline(job: dict[str, Any]) -> Any:
    language = "en" if job["is_english"] else "xx"
    config = init_config(
        lang=language, pipeline=["ner"], optimize="accuracy", gpu=job["is_transformer"]
    )
    if job["is_transformer"]:
        config["components"]["transformer"]["model"]["name"] = job["base"]
    else:
        config["paths"]["vectors"] = job["base"]
        embed = config["components"]["tok2vec"]["model"]["embed"]
        embed["include_static_vectors"] = job["base"] is not None
    nlp = load_model_from_config(config, auto_fill=True)
    nlp.tokenizer.infix_finditer = compile_infix_regex([*nlp.Defaults.infixes, _UNSPACED]).finditer
    return nlp


def example(nlp: Any, text: str, spans: list[Any]) -> Example:
    gold = nlp.make_doc(text)
    found = (gold.char_span(*span, alignment_mode="expand") for span in spans)
    gold.ents = filter_spans([span for span in found if span is not None])
    return Example(nlp.make_doc(text), gold)


def main() -> None:
    job, replies, sys.stdout = json.load(sys.stdin), sys.stdout, sys.stderr
    torch.set_num_threads(job["threads"])
    spacy.util.fix_random_seed(0)
    nlp, kind = pipeline(job), job["is_transformer"]
    examples = [example(nlp, *pair) for pair in zip(job["texts"], job["labels"], strict=True)]
    optimizer = nlp.initialize(lambda: examples)
    start, seen, done = time.perf_counter(), 0, 0.0
    while done < 1:
        for batch in minibatch(random.sample(examples, len(examples)), _BATCH):
            optimizer.schedules.clear()
            optimizer.learn_rate = _RATES[kind] * rate_share(done)
            nlp.update(batch, drop=0.1, sgd=optimizer)
            seen += len(batch)
            epochs, seconds = seen / len(examples), time.perf_counter() - start
            if (done := max(epochs / _MOST_EPOCHS[kind], seconds / job["seconds"])) >= 1:
                break
    documents = nlp.pipe(job["questions"], batch_size=_BATCH)
    answers = [[(span.label_, span.text) for span in document.ents] for document in documents]
    json.dump({"seconds": seconds, "epochs": epochs, "answers": answers}, replies)


if __name__ == "__main__":
    main()
