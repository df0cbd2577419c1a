"""Three prompts, each with and without filters, as one batch of six."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

import structgen
from structgen.filters import PrefixFilter, SchemaFilter
from structgen.schemas import Hero

names = ["Superman", "Batman", "Aquaman"]
prompts = [f"Here is some information about {name}:\n\n" for name in names]
as_hero = [SchemaFilter(Hero), PrefixFilter(["{", " {"])]

engine = structgen.load()
texts = engine.generate(
    prompts * 2,
    filters=[None] * 3 + [as_hero] * 3,
    filter_prefer_eos=True,
    max_new_tokens=150,
    add_bos=True,
)

table = Table("Prompt", "Without filters", "With filters", show_lines=True)
for name, free, filtered in zip(names, texts[:3], texts[3:], strict=True):
    hero = Hero.model_validate_json(filtered)
    table.add_row(name, Text(free.strip()), Text(hero.model_dump_json(indent=2)))
Console().print(table)
