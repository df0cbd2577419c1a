"""A tuned folder: what `tune` writes, and what every door takes as a model."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

StudentName: TypeAlias = Literal["encoder", "lora", "examples"]

MANIFEST = "structgen.json"
FOLDER_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class TunedFolder:
    """The manifest. The student's own files, the calibration and the card lie beside it."""

    path: Path
    student: StudentName
    base: str  # the model that the student started from
    schema_name: str
    json_schema: dict[str, Any]
    instructions: str | None
    holds_texts: bool  # whether labelled texts can be read from it

    @classmethod
    def find(cls, model: object) -> TunedFolder | None:
        """None if `model` is anything but a tuned folder."""
        if not (isinstance(model, str | os.PathLike) and Path(model, MANIFEST).is_file()):
            return None
        manifest = json.loads(Path(model, MANIFEST).read_bytes())
        del manifest["format_version"]
        return cls(path=Path(model), **manifest)

    def write(self) -> None:
        manifest = {"format_version": FOLDER_VERSION} | vars(self)
        del manifest["path"]
        (self.path / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")
