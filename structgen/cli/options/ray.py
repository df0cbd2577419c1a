"""`--ray`: the documents are read and the records written here, and Ray's workers do the rest."""

import glob
import os
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from typer import Option

from structgen.cli.options.model import ModelOptions
from structgen.cli.options.task import TaskOptions
from structgen.documents import Document
from structgen.errors import OptionError
from structgen.extraction.extractor import Extractor
from structgen.extraction.result import Result
from structgen.ray.cluster import LOCAL, connected, is_address
from structgen.ray.placement import check_sizes, place

_FLAG = "--ray"


@dataclass(frozen=True)
class RayOptions:
    """Where to run it."""

    ray_address: Annotated[
        str | None,
        Option(
            _FLAG,
            metavar="[ADDRESS]",
            help="Run on Ray: a private one on this machine, or the cluster at HOST:PORT, "
            "ray://HOST:PORT or auto.",
        ),
    ] = None
    ray_workers: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Engines on Ray.  [default: one a GPU, or one to 4 cores]"),
    ] = None
    ray_gpus: Annotated[
        float | None,
        Option(metavar="N", help="GPUs for each, as in 0, 0.5 or 2.  [default: 1 if there is one]"),
    ] = None

    def __post_init__(self) -> None:
        if self.ray_address is None:
            if self.ray_workers is not None or self.ray_gpus is not None:
                raise OptionError("--ray-workers and --ray-gpus work with --ray only. Add --ray.")
        elif not is_address(self.ray_address):
            raise OptionError(
                f"--ray is followed by {self.ray_address!r:.80}, which is no address and no input. "
                "Use HOST:PORT, ray://HOST:PORT or auto, or nothing for this machine."
            )
        check_sizes(self.ray_workers, self.ray_gpus)

    @property
    def enabled(self) -> bool:
        return self.ray_address is not None


def results(
    task: TaskOptions, model: ModelOptions, options: RayOptions, documents: Iterable[Document]
) -> Generator[Result[Any], None, None]:
    """As `Extractor.map`, but each `value` is plain data. `documents` may stall.

    Ray starts at the first `next`, and stops when the generator ends or is closed.
    """
    from structgen.ray.pool import Pool
    from structgen.ray.shipping import Parcel
    from structgen.ray.worker import Setup

    task.check(model)  # the schema and the examples are read here, and travel with `task`
    if model.device.startswith("cuda:"):
        raise OptionError(
            f"--device is {model.device}, but Ray gives each worker its GPU. Use --device cuda, "
            "and choose the cards with CUDA_VISIBLE_DEVICES."
        )
    gpus = 0 if options.ray_gpus is None and model.device == "cpu" else options.ray_gpus
    address = options.ray_address or LOCAL
    with connected(address, cpus=options.ray_workers):
        placement = place(options.ray_workers, gpus, may_grow=address != LOCAL)
        setup: Setup = Parcel(partial(_prepare, task, model, os.getcwd()))
        with closing(Pool(setup, placement)) as pool:
            yield from pool.map(documents)


def _prepare(task: TaskOptions, model: ModelOptions, folder: str) -> Extractor[Any]:
    """Runs in a worker. Where it sees the same folders, relative paths mean the same."""
    with suppress(OSError):
        os.chdir(folder)
    return task.load(model)


def with_address(app: Any, arguments: Sequence[str]) -> list[str]:
    """Typer has no optional values, so a bare `--ray` is spelt out before `app` parses it."""
    words = list(arguments)
    parameters = getattr(app.commands.get(words[0]), "params", []) if words else []
    options = [each for each in parameters if each.param_type_name == "option"]
    with_value = {name for each in options if not each.is_flag for name in each.opts}
    index = 1
    while _FLAG in with_value and index < len(words) and words[index] != "--":
        if words[index] == _FLAG and not _is_value(words[index + 1 : index + 2]):
            words[index] = f"{_FLAG}={LOCAL}"
        index += 2 if words[index] in with_value else 1
    return words


def _is_value(following: list[str]) -> bool:
    """Whether the word after `--ray` is its address: anything that is no option and no input."""
    if not following or following[0].startswith("-"):
        return False
    word = following[0]
    return is_address(word) or not (os.path.lexists(word) or glob.has_magic(word))
