"""ExLlamaV2 looks for the rotary embedding's settings where transformers 4 wrote them."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from structgen.engines.models.folder import read_json


@contextmanager
def readable(folder: Path) -> Iterator[Path]:
    """The folder; if transformers 5 saved it, links to its files beside an older config.json."""
    config = read_json(folder / "config.json")
    if (older := _in_older_form(config)) == config:
        yield folder
        return
    with tempfile.TemporaryDirectory() as name:
        for file in folder.iterdir():
            if file.name != "config.json":
                Path(name, file.name).symlink_to(file.resolve())
        Path(name, "config.json").write_text(json.dumps(older))
        yield Path(name)


def _in_older_form(config: dict[str, Any]) -> dict[str, Any]:
    if isinstance(inner := config.get("text_config"), dict):
        config = config | {"text_config": _in_older_form(inner)}
    if not (rope := config.get("rope_parameters")):
        return config
    rope = dict(rope.get("full_attention", rope))  # the library knows the sliding layers' own
    beside = {key: rope.pop(key) for key in ("rope_theta", "partial_rotary_factor") if key in rope}
    if "original_max_position_embeddings" in rope:
        beside["original_max_position_embeddings"] = rope["original_max_position_embeddings"]
    kind = rope.pop("type", None)  # it refuses to find both names
    if (kind := rope.get("rope_type", kind)) not in (None, "default"):
        beside["rope_scaling"] = rope | {"rope_type": kind}
    return config | beside
