"""The rows that a tuned folder learnt from, known only by the digests of their texts."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path

from structgen.documents.records import text_digest
from structgen.errors import ModelError

LEARNT = "learnt.json"


def write_learnt(folder: Path, texts: Iterable[str]) -> None:
    (folder / LEARNT).write_text(json.dumps(sorted(set(map(text_digest, texts)))) + "\n")


def learnt_digests(folder: Path) -> frozenset[str]:
    try:
        return frozenset(json.loads((folder / LEARNT).read_bytes()))
    except FileNotFoundError:
        return frozenset()
    except (OSError, ValueError, TypeError):
        raise ModelError(
            f"{folder / LEARNT} cannot be read. Copy the folder again, or delete that file."
        ) from None
