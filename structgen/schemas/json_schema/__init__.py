"""JSON Schema, drafts 4 to 2020-12, as a `Shape`.

`document` checks a schema, `loading` turns its subschemas into `Node`s that no longer differ by
draft, `expansion` multiplies out their logic into plain `Case`s, and `reader` writes those as
shapes. Every step keeps the meaning or narrows it; none widens it.
"""

from structgen.schemas.json_schema.document import validator
from structgen.schemas.json_schema.reader import read_json_schema

__all__ = ["read_json_schema", "validator"]
