"""Which students a run may try, fastest first."""

from __future__ import annotations

from collections.abc import Iterator

from structgen.errors import ModelError, OptionError, SchemaError
from structgen.schemas.schema import Schema
from structgen.tuning.student import Student
from structgen.tuning.students.adapting import import_peft
from structgen.tuning.students.encoder.bases import is_encoder
from structgen.tuning.students.encoder.fields import Fields
from structgen.tuning.students.encoder.student import EncoderStudent, LargerEncoderStudent
from structgen.tuning.students.examples import ExamplesStudent
from structgen.tuning.students.lora import LoraStudent

STUDENTS: tuple[type[Student], ...] = (
    EncoderStudent,
    LargerEncoderStudent,
    LoraStudent,
    ExamplesStudent,
)


def entrants(
    schema: Schema, wanted: str, base: str | None, notes: list[str]
) -> list[type[Student]]:
    """`notes` gets why the others cannot be tried. Raises if the one `wanted` cannot."""
    found: list[type[Student]] = []
    for kind in STUDENTS:
        # A variant differs only in its base, and has the obstacles of the student before it.
        if kind.variant:
            found += [kind] if base is None and found and found[-1].name == kind.name else []
        elif wanted in ("auto", kind.name):
            obstacle = next(_obstacles(kind, schema, base), None)
            if obstacle is None:
                found.append(kind)
            elif wanted == "auto":
                notes.append(str(obstacle))
            else:
                raise obstacle
    if not found:
        raise OptionError(f"No student can be tried. {' '.join(notes)}")
    return found


def _obstacles(kind: type[Student], schema: Schema, base: str | None) -> Iterator[Exception]:
    if kind is EncoderStudent and (beyond := Fields.of(schema.shape).beyond):
        reasons = "; ".join(f"{at or 'the value'} {why}" for at, why in beyond.items())
        yield SchemaError(
            f"The encoder student cannot express {schema.name}: {reasons}. The lora student takes "
            "every schema."
        )
    if base is not None and is_encoder(base) != (kind is EncoderStudent):
        needed = "a text encoder" if kind is EncoderStudent else "a language model"
        yield OptionError(
            f"The {kind.name} student starts from {needed}, and {base} is none. Leave out the "
            "model to give each student its own."
        )
    if kind is LoraStudent:
        try:
            import_peft()
        except ModelError as error:
            yield error
