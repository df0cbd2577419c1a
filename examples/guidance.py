"""Classifier-free guidance: from a rude system prompt (0) to a cheerful one (1) and beyond (2)."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

import structgen

CHEERFUL = "You are a cheerful, bubbly and kind assistant. You love to help."
RUDE = "You are a rude, grumpy and impatient assistant. You hate to help."
QUESTION = {"role": "user", "content": "Good morning! How do you feel about helping me today?"}

scales = [step / 5 for step in range(11)]
with structgen.load() as engine:
    replies = engine.generate(
        [[{"role": "system", "content": CHEERFUL}, QUESTION]] * len(scales),
        negative_prompt=[{"role": "system", "content": RUDE}, QUESTION],
        cfg_scale=scales,
        max_new_tokens=40,
    )

table = Table("cfg_scale", "Reply", show_lines=True)
for scale, reply in zip(scales, replies, strict=True):
    table.add_row(f"{scale:.1f}", Text(reply.strip()))
Console().print(table)
