"""The far end of `outlines.Outlines`: JSON lines in and out, in the peers' environment."""

import json
import sys
from collections.abc import Iterator
from typing import Any

import outlines
import torch
from outlines.inputs import Chat
from outlines.types import JsonSchema
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.utils import logging

from benchmarks.peers import shared_prefix


def in_batches(
    generator: Any, chats: list[Any], max_tokens: int, batch_size: int
) -> Iterator[tuple[int, str]]:
    """Outlines as its documentation uses it."""
    for start in range(0, len(chats), batch_size):
        batch = [Chat(chat) for chat in chats[start : start + batch_size]]
        replies = generator.batch(batch, max_new_tokens=max_tokens, do_sample=False)
        yield from enumerate(replies, start)


def main(name: str, dtype: str, threads: str) -> None:
    replies, sys.stdout = sys.stdout, sys.stderr
    logging.disable_progress_bar()
    torch.set_num_threads(int(threads))
    model = outlines.from_transformers(
        AutoModelForCausalLM.from_pretrained(name, dtype=dtype), AutoTokenizer.from_pretrained(name)
    )
    for request in map(json.loads, sys.stdin):
        if "schema" in request:
            generator = outlines.Generator(model, JsonSchema(request["schema"]))
            print(json.dumps("ready"), file=replies, flush=True)
        else:
            decode = shared_prefix.decode if request.pop("share_prefix") else in_batches
            for reply in decode(generator, **request):
                print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
