"""Where a model's files are: on this machine, in the Hugging Face cache, or on the hub.

What is complete in the cache is used without any network call.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import huggingface_hub as hub  # quick: it imports each of its parts at their first use

from structgen.engines.models.folder import MALFORMED, read_json
from structgen.errors import ModelError

_WEIGHTS = ("model.safetensors", "pytorch_model.bin")  # in order of preference
_TOKENIZERS = ("tokenizer.json", "tokenizer.model", "vocab.json", "vocab.txt", "tekken.json")
_SMALL_FILE = re.compile(
    r"\w*(config|token|tekken|template)\w*\.json|[\w.]+\.(jinja|index\.json|model(\.v\d+)?)"
    r"|vocab\.\w+|merges\.txt"
)
# Some mirrors cannot list a model's files. They are asked for each of these.
_USUAL_FILES = (
    *_WEIGHTS,
    *(f"{file}.index.json" for file in _WEIGHTS),
    *_TOKENIZERS,
    "added_tokens.json",
    "chat_template.jinja",
    "chat_template.json",
    "generation_config.json",
    "merges.txt",
    "special_tokens_map.json",
    "tokenizer_config.json",
)


def fetch(
    name: str,
    revision: str | None = None,
    before_weights: Callable[[Path], None] = lambda folder: None,
) -> Path:
    """The folder that holds the model, which is downloaded first if need be.

    A download calls `before_weights` with the folder of the small files. It may raise to stop it.
    """
    if os.path.isdir(name):
        if revision is not None:
            raise ModelError(f"{name} is a folder, which has no revisions. Leave out revision.")
        return Path(name)
    config = _cached(name, "config.json", revision)
    usable = config.parent if config and _has_weights_and_tokenizer(config.parent) else None
    if usable and (usable / "tokenizer_config.json").exists():
        return usable
    try:
        return _download(name, revision, before_weights)
    except ModelError:
        if usable:  # some older models have no tokenizer_config.json, and must load offline too
            return usable
        raise


def fetch_small_files(name: str) -> Path:
    """As `fetch`, but the weights are not downloaded, since the model may never be run."""

    class Enough(Exception):
        pass

    def stop(folder: Path) -> None:
        raise Enough

    try:
        return fetch(name, before_weights=stop)
    except Enough:
        return fetch_file(name, "config.json").parent


def fetch_file(repository: str, file: str) -> Path:
    if cached := _cached(repository, file, None):
        return cached
    with _asking(f"{repository}/{file}"):
        return Path(hub.hf_hub_download(repository, file))


def _cached(name: str, file: str, revision: str | None) -> Path | None:
    with _asking(name):  # it refuses a name that no repository can have
        path = hub.try_to_load_from_cache(name, file, revision=revision)
    return Path(path) if isinstance(path, str) else None


def _download(name: str, revision: str | None, before_weights: Callable[[Path], None]) -> Path:
    from huggingface_hub.errors import RemoteEntryNotFoundError

    no_weights = ModelError(
        f"{name} has no config.json with .safetensors files on the branch {revision or 'main'}. "
        "Name the branch that holds the weights as revision, or download the model and name its "
        "folder."
    )
    with _asking(name):
        try:
            folder = Path(hub.hf_hub_download(name, "config.json", revision=revision)).parent
        except RemoteEntryNotFoundError:
            raise no_weights from None
        commit = folder.name  # so that all files are of one version, even if the branch moves
        files = _list_files(name, commit)
        for file in sorted(filter(_SMALL_FILE.fullmatch, files)):
            hub.hf_hub_download(name, file, revision=commit)
        if not (weights := _weight_files(folder, files)):
            raise no_weights
    before_weights(folder)
    with _asking(name):
        for file in sorted(weights):  # last, so that a folder with all its weights is complete
            hub.hf_hub_download(name, file, revision=commit)
    return folder


def _list_files(name: str, commit: str) -> set[str]:
    from huggingface_hub.errors import HfHubHTTPError

    with suppress(HfHubHTTPError):
        return {file for file in hub.list_repo_files(name, revision=commit) if "/" not in file}
    files = set()
    for file in _USUAL_FILES:
        try:
            hub.get_hf_file_metadata(hub.hf_hub_url(name, file, revision=commit))
            files.add(file)
        except HfHubHTTPError as error:
            if error.response.status_code not in (403, 404):
                raise
    return files


def _weight_files(folder: Path, files: set[str]) -> set[str]:
    """One set of weights, of a repository with `files`. Its index files are in `folder`."""
    # Quantisers choose names of their own, and often copy the original's index unchanged.
    others = {file for file in files if file.endswith(".safetensors")}
    for single in _WEIGHTS:
        if single in files:
            return {single}
        index = read_json(folder / f"{single}.index.json", optional=True)
        shards = set(index.get("weight_map", {}).values())
        if shards and (shards & files or not others):
            return shards
    return others


def _has_weights_and_tokenizer(folder: Path) -> bool:
    """An interrupted download leaves a folder with only some of the files."""
    try:
        files = set(os.listdir(folder))
        weights = _weight_files(folder, files)
    except MALFORMED:
        return False
    shards = max(map(int, re.findall(r"-of-(\d+)\.", " ".join(weights))), default=1)
    has_tokenizer = any(file in _TOKENIZERS or ".model" in file for file in files)
    return has_tokenizer and weights <= files and len(weights) >= shards


@contextmanager
def _asking(name: str) -> Iterator[None]:
    from huggingface_hub.errors import GatedRepoError

    try:
        yield
    except ModelError:
        raise
    except GatedRepoError as error:
        message = f"{name} is gated. Ask for access on its page, then run `hf auth login`."
        raise ModelError(message) from error
    except Exception as error:  # the library passes on the errors of its HTTP client
        cause = f" ({text})" if (text := getattr(error, "strerror", None)) else ""  # a full disk
        raise ModelError(
            f"The model {name!r} was not found: it is no folder or file here, and the Hugging "
            f"Face hub did not supply it{cause}. Check the name, the revision and the network; "
            "a private model needs `hf auth login`."
        ) from error
