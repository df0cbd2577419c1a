"""The options that say which model to load, and how."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Annotated, Any

from structgen import engines
from structgen.cli.display.progress import loading
from structgen.cli.options.groups import stated
from structgen.cli.options.sections import section
from structgen.engines.loading import DEFAULT_MODEL, DTYPES, ENGINES, model_name
from structgen.errors import OptionError
from structgen.extraction.methods import method_for
from structgen.extraction.settings import ANYWHERE, ModelPlacement
from structgen.extraction.tuned import TunedFolder

PATIENCE = 180  # seconds

_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}
_model = section("Model")
_engine = section("Engine")


@dataclass(frozen=True)
class ModelOptions:
    """What to run it on."""

    model_name: Annotated[
        str | None,
        _model(
            "--model",
            "-m",
            metavar="NAME",
            help="A hub name, a model's or a tuned folder, a .gguf file, or a server's name for "
            f"its model.  [default: $STRUCTGEN_MODEL, else {DEFAULT_MODEL} or the server's own]",
        ),
    ] = None
    engine: Annotated[
        str | None, _model(metavar="NAME", help=f"{', '.join(ENGINES)}.  [default: by the model]")
    ] = None
    base_url: Annotated[
        str | None,
        _model(metavar="URL", help="An OpenAI-compatible server, as in http://localhost:8080/v1."),
    ] = None
    device: Annotated[str, _model(metavar="NAME", help="auto, cpu, cuda, cuda:N or mps.")] = "auto"
    dtype: Annotated[str, _model(metavar="NAME", help=f"{', '.join(DTYPES)}.")] = "auto"
    batch_size: Annotated[
        int | None,
        _model(min=1, metavar="N", help="The most sequences at once.  [default: by the device]"),
    ] = None
    n_ctx: Annotated[int | None, _engine(metavar="N", help="llamacpp: the context, in tokens.")] = (
        None
    )
    n_threads: Annotated[int | None, _engine(metavar="N", help="llamacpp: CPU threads.")] = None
    n_batch: Annotated[
        int | None, _engine(metavar="N", help="llamacpp: the most tokens in one pass.")
    ] = None
    n_gpu_layers: Annotated[
        int | None, _engine(metavar="N", help="llamacpp: layers on the GPU; -1 for all.")
    ] = None
    prefer_cpu: Annotated[bool, _engine("--prefer-cpu", help="llamacpp: use no GPU.")] = False
    cache_capacity: Annotated[
        str | None, _engine(metavar="SIZE", help="llamacpp: the KV cache, in bytes or as 2GiB.")
    ] = None
    tp: Annotated[int | None, _engine(metavar="N", help="lmdeploy: GPUs to split it over.")] = None
    session_len: Annotated[
        int | None, _engine(metavar="N", help="lmdeploy: the context, in tokens.")
    ] = None
    engine_option: Annotated[
        list[str] | None,
        _engine(metavar="NAME=VALUE", help="Any other option of structgen.load. Repeatable."),
    ] = None

    def __post_init__(self) -> None:
        self._others()  # refused before stdin is waited for

    @property
    def name(self) -> str:
        return model_name(self.model_name)

    @cached_property
    def tuned(self) -> TunedFolder | None:
        return TunedFolder.find(self.name)

    @property
    def placement(self) -> ModelPlacement:
        """For a tuned folder, whose method loads it. An engine gets these options from `load`."""
        if self.tuned is None:
            return ANYWHERE
        if others := stated(self, "model_name", *vars(ANYWHERE)):
            flag = next(iter(others)).replace("_", "-")
            raise OptionError(
                f"{self.name} is a tuned folder, which takes --device, --dtype and --batch-size. "
                f"Leave out --{flag}."
            )
        return ModelPlacement(self.device, self.dtype, self.batch_size)

    def for_extraction(self) -> str | engines.Engine:
        """A loaded engine, or the name of a model whose method runs it without one."""
        name = self.name
        if method_for(name).needs_engine:
            return self.load(is_for_job=True)
        if self.tuned is None and self != ModelOptions(self.model_name):
            raise OptionError(f"{name} runs on no engine. Leave out all model options but --model.")
        return name

    def load(self, *, is_for_job: bool = False) -> engines.Engine:
        """A job waits for a server that is down; a person or a client would rather be told."""
        given: dict[str, Any] = asdict(self) | {"prefer_cpu": self.prefer_cpu or None}
        for name in ("model_name", "engine", "device", "dtype", "engine_option"):
            del given[name]
        if self.cache_capacity is not None and self.cache_capacity.isdecimal():
            given["cache_capacity"] = int(self.cache_capacity)
        options = {name: value for name, value in given.items() if value is not None}
        options |= self._others()
        served = self.base_url is not None or self.engine == "openai"
        if served and is_for_job:
            options.setdefault("patience", PATIENCE)
        with loading(
            model_name(self.model_name, "the server's model" if served else DEFAULT_MODEL)
        ):
            return engines.load(self.model_name, self.engine, self.device, self.dtype, **options)

    def _others(self) -> dict[str, Any]:
        """No message repeats a value, which may be a key."""
        options: dict[str, Any] = {}
        for pair in self.engine_option or ():
            spelt, equals, text = pair.partition("=")
            name = spelt.strip().replace("-", "_")
            if not (equals and name.isidentifier()):
                raise OptionError("--engine-option takes NAME=VALUE, as in use_mlock=true.")
            if name == "model" or name in asdict(self):
                flag = name.removesuffix("_name").replace("_", "-")
                raise OptionError(f"--engine-option {name} has a flag of its own. Use --{flag}.")
            if name in options:
                raise OptionError(f"--engine-option {name} is given twice. Give it once.")
            try:
                options[name] = json.loads(_PYTHON_WORDS.get(text, text))
            except (ValueError, RecursionError):
                options[name] = text
        return options
