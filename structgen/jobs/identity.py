"""What makes two runs one job: the settings that can change a record, and the input files."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from structgen.documents.io.files import STDIN, display_name
from structgen.documents.labelled import LabelledRow
from structgen.engines.loading import DEFAULT_MODEL, model_name
from structgen.jobs import digests
from structgen.schemas.schema import Schema

# These change how fast an answer comes and in how much memory, which is what people adjust after
# a crash. An option that is not listed counts.
_TUNING = {
    "batch_size",
    "cache_capacity",
    "cache_max_entry_count",
    "cache_size",
    "n_batch",
    "n_threads",
    "patience",
    "retries",
    "timeout",
    "use_mlock",
    "use_mmap",
}
_SECRET = re.compile(
    r"(?i)(^|_)(api_?key|key|token|secret|password|auth|authorization|headers?)(_|$)"
)
# Only these texts are stored as they are, for messages. Any other could hold a secret.
_READABLE = {
    "delimiter",
    "device",
    "dtype",
    "encoding",
    "engine",
    "id_field",
    "input_format",
    "locale",
    "ocr",
    "parser",
    "sheet",
    "text_field",
}
_DIGEST = re.compile("[0-9a-f]{32}")


@dataclass(frozen=True)
class Identity:
    settings: dict[str, Any]  # without defaults, so that a new option leaves old jobs as they are
    inputs: dict[str, str | None]  # each file's digest, in order; None for a pipe
    shape: str | None = None  # the digest of the JSON Schema alone, which a tuned folder shares
    columns: dict[str, bool] = field(default_factory=dict)  # which of the optional ones it has

    def difference(self, begun: Identity) -> str | None:
        """How the job that was `begun` differs, as words that follow "it was begun with"."""
        return self.other_settings(begun) or self.other_inputs(begun)

    def has_schema_of(self, begun: Identity, schema: Schema) -> bool:
        """Apart from validators."""
        if begun.shape is not None and begun.shape == self.shape:
            return True
        return begun.settings["schema"] in (self.settings["schema"], *digests.of_shape(schema))

    def other_settings(self, begun: Identity, but: str | None = None) -> str | None:
        for name in self.settings | begun.settings:
            now, then = self.settings.get(name), begun.settings.get(name)
            if now != then and name != but:
                option = "--" + name.replace("_", "-")
                if then is None:
                    return f"no {option}"
                if then is True and now is None:
                    return option
                is_opaque = then is True or _DIGEST.fullmatch(str(then))
                return f"another {option}" if is_opaque else f"another {option}, {then}"
        return None

    def other_inputs(self, begun: Identity) -> str | None:
        if gone := [path for path in begun.inputs if path not in self.inputs]:
            return f"another input, {display_name(gone[0])}"
        if new := [path for path in self.inputs if path not in begun.inputs]:
            return f"another input, without {display_name(new[0])}"
        if list(self.inputs) != list(begun.inputs):
            return "its inputs in another order"
        for path, digest in self.inputs.items():
            earlier = begun.inputs[path]
            if digest != earlier and None not in (digest, earlier):
                changed = "differs" if path == STDIN else "has changed since"
                return f"another input: {display_name(path)} {changed}"
        return None

    @property
    def knows_inputs(self) -> bool:
        """Whether every input has a digest.

        If not, the documents have to be compared one by one.
        """
        return STDIN not in self.inputs and None not in self.inputs.values()


@dataclass(frozen=True, kw_only=True)
class Description:
    """A run as its user asked for it. The options hold only what differs from their defaults."""

    schema: Schema
    examples: Sequence[LabelledRow] = ()
    model: str | None = None
    files: Sequence[str] = ()
    options: Mapping[str, Any] = field(default_factory=dict)  # of extracting and reading
    engine_options: Mapping[str, Any] = field(default_factory=dict)
    output_options: Mapping[str, Any] = field(default_factory=dict)  # stored as they are

    def identity(self) -> Identity:
        """Reads all of the input files."""
        stated = {**self.options, **_of_engine(dict(self.engine_options))}
        settings = {"schema": digests.of_schema(self.schema)}
        settings["model"] = digests.of_model(name := model_name(self.model))
        if self.examples:
            settings["examples"] = digests.of_data([[r.text, r.expected] for r in self.examples])
        if "device" in stated:
            stated["device"] = stated["device"].partition(":")[0]
        if url := stated.pop("base_url", None):
            # A server may come back elsewhere. Its address matters only if it chooses the model.
            chooses = self.model is None and name == DEFAULT_MODEL
            stated["base_url"] = re.sub(r"(?<=//)[^/]*@|/*([?#].*)?$", "", url) if chooses else True
        settings |= {name: _stored(name, value) for name, value in stated.items()}
        settings |= {name: each for name, each in self.output_options.items() if each is not None}
        inputs = {path: digests.of_file(path) for path in self.files}
        shape = next(iter(digests.of_shape(self.schema)), None)
        return Identity(settings, inputs, shape, columns_for(settings))


def columns_for(settings: Mapping[str, Any], *, has_doubts: bool = True) -> dict[str, bool]:
    """Which of the optional columns a job that begins with these settings has."""
    is_reviewed = not settings.keys().isdisjoint(("min_confidence", "precision"))
    return {"needs_review": is_reviewed, "doubts": has_doubts}


def _of_engine(stated: dict[str, Any]) -> dict[str, Any]:
    pairs = (pair.partition("=") for pair in stated.pop("engine_option", ()))
    named = [(name.strip().replace("-", "_"), text) for name, _, text in pairs]
    if counted := sorted(pair for pair in named if _counts(pair[0])):
        stated["engine_option"] = counted
    return {name: value for name, value in stated.items() if _counts(name)}


def _counts(name: str) -> bool:
    return name not in _TUNING and not _SECRET.search(name)


def _stored(name: str, value: Any) -> Any:
    return value if name in _READABLE or isinstance(value, int | float) else digests.of_data(value)
