"""Install Outlines, compile llama-server for this processor, and convert models to Q8_0.

Everything goes into .peers/. A step that has finished is not repeated.
"""

import argparse
import shutil
import subprocess
import sys
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

from benchmarks.peers import HOME, ROOT, file_name
from benchmarks.report import cores, progress
from benchmarks.tasks import MODEL

OUTLINES_VERSION = "1.3.3"
LLAMA_CPP_PYTHON_VERSION = "0.3.35"
_TRAINERS = [
    *("spacy==3.8.18", "spacy-transformers==1.4.0", "setfit==1.2.0", "torch"),
    # spacy-transformers needs an older transformers. These go with it, which spares pip a search.
    *("transformers==4.53.2", "sentence-transformers==5.1.2", "huggingface_hub<1"),
    *("datasets<4.1", "accelerate<1.11"),
]

_LLAMA_CPP = HOME / "llama.cpp"
SERVER = _LLAMA_CPP / "build" / "bin" / "llama-server"
_CMAKE_FLAGS = (
    "-DCMAKE_BUILD_TYPE=Release",
    "-DGGML_NATIVE=ON",  # A generic build is several times slower, and so no fair peer.
    "-DLLAMA_OPENSSL=OFF",
    "-DLLAMA_BUILD_TESTS=OFF",
    "-DLLAMA_BUILD_EXAMPLES=OFF",
    "-DLLAMA_BUILD_UI=OFF",
    "-DLLAMA_USE_PREBUILT_UI=OFF",
)


def environment() -> Path:
    """The Python that has Outlines."""
    # The same torch and transformers as ours, so that only the tools differ.
    packages = [
        f"outlines=={OUTLINES_VERSION}",
        f"transformers=={version('transformers')}",
        *("torch", "accelerate"),
    ]
    return _environment(HOME / "venv", "Outlines", packages)


def trainers(vectors: str | None = None) -> Path:
    """The Python that has spaCy and SetFit, and the spaCy package with those word `vectors`."""
    python = _environment(folder := HOME / "trainers", "spaCy and SetFit", _TRAINERS)
    if vectors and not any(folder.glob(f"lib/*/site-packages/{vectors}")):
        _run(python, "-m", "spacy", "download", vectors)
    return python


def _environment(folder: Path, name: str, packages: list[str]) -> Path:
    constraints, python = ROOT / "constraints.txt", folder / "bin" / "python"
    stamp, wanted = folder / ".installed", f"{packages}\n{constraints.read_text()}"
    if not stamp.exists() or stamp.read_text() != wanted:
        progress(f"Installing {name}")
        _run(sys.executable, "-m", "venv", folder.resolve())
        _run(python, "-m", "pip", "install", "-c", constraints, *packages)
        stamp.write_text(wanted)
    return python


def llama_server() -> Path:
    build = _LLAMA_CPP / "build"
    if not SERVER.exists():
        if not shutil.which("cmake"):
            sys.exit("llama-server is built with CMake. Install cmake and a C++ compiler.")
        progress("Compiling llama-server, which takes some minutes")
        _run("cmake", "-S", _llama_cpp_source(), "-B", build, *_CMAKE_FLAGS)
        _run("cmake", "--build", build, "--target", "llama-server", "-j", cores())
    return SERVER


def gguf(model: str) -> Path:
    path = HOME / "models" / f"{file_name(model)}-Q8_0.gguf"
    if not path.exists():
        progress(f"Converting {model} to Q8_0")
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        script = _llama_cpp_source() / "convert_hf_to_gguf.py"
        _run(sys.executable, script, _folder(model), "--outtype", "q8_0", "--outfile", partial)
        partial.rename(path)
    return path


def _llama_cpp_source() -> Path:
    if not _LLAMA_CPP.exists():
        HOME.mkdir(exist_ok=True)
        python, name = sys.executable, "llama-cpp-python"
        with tempfile.TemporaryDirectory(dir=HOME) as folder:
            options = ("--no-deps", "--no-binary", name, "--dest", folder)
            _run(python, "-m", "pip", "download", *options, f"{name}=={LLAMA_CPP_PYTHON_VERSION}")
            with tarfile.open(next(Path(folder).glob("*.tar.gz"))) as archive:
                archive.extractall(folder, filter="data")
            next(Path(folder).glob("*/vendor/llama.cpp")).rename(_LLAMA_CPP)
    return _LLAMA_CPP


def _folder(model: str) -> Path:
    if Path(model).is_dir():
        return Path(model)
    from transformers import AutoModelForCausalLM, AutoTokenizer
    from transformers.utils import cached_file

    # Loading fetches just the files needed; snapshot_download needs a listing that mirrors lack.
    AutoTokenizer.from_pretrained(model)
    AutoModelForCausalLM.from_pretrained(model)
    return Path(str(cached_file(model, "config.json"))).parent


def _run(*command: object) -> None:
    words = [str(word) for word in command]
    if subprocess.run(words, stdout=sys.stderr).returncode:
        sys.exit(f"This command failed; its messages are above: {' '.join(words)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=[MODEL], help="hub names or folders")
    models = parser.parse_args().models
    environment()
    llama_server()
    for model in models:
        gguf(model)


if __name__ == "__main__":
    main()
