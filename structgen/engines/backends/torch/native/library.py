"""The kernels are compiled on first use and kept, so that the package itself stays pure Python."""

from __future__ import annotations

import ctypes
import hashlib
import logging
import subprocess
import sys
import tempfile
from ctypes import c_double, c_int64, c_void_p
from functools import cache
from pathlib import Path

import torch
from huggingface_hub import cached_assets_path

from structgen.engines.backends.torch.hardware import cpu_has

LANES = 16  # each width that a kernel takes is a multiple of this

_log = logging.getLogger("structgen")
_FOLDER = Path(__file__).parent
# gcc's OpenMP is the one that torch has loaded, so the kernels run on torch's own threads.
_COMMAND = (
    *("gcc", "-O3", "-shared", "-fPIC", "-fopenmp", "-fno-strict-aliasing"),
    *("-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mavx512bf16", "-mavx512vnni"),
)
# How many pointers, integers and floats each function takes, in that order.
_ARGUMENTS = {
    "multiply": (6, 3, 0),
    "log_totals": (2, 2, 0),
    "attend": (11, 7, 1),
    "add_and_norm": (4, 2, 1),
    "gate": (2, 2, 0),
    "turn": (3, 4, 0),
    "quantise": (4, 3, 0),
    "rescale": (2, 2, 0),
}


def kernels_for(dtype: torch.dtype, *widths: int) -> ctypes.CDLL | None:
    """None where they do not apply. torch's own operations then do the same, more slowly."""
    suits = dtype == torch.bfloat16 and not any(width % LANES for width in widths)
    return _library() if suits and sys.platform == "linux" and cpu_has("avx512_bf16") else None


@cache
def _library() -> ctypes.CDLL | None:
    try:
        library = ctypes.CDLL(str(_compiled()))
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        lines = (getattr(error, "stderr", None) or str(error)).strip().splitlines()
        _log.warning(
            "The model runs at about half its speed, because its CPU kernels could not be built "
            f"({lines[0]}). They need gcc 10 or later, and a folder HF_HOME that can be written."
        )
        return None
    for name, (pointers, integers, floats) in _ARGUMENTS.items():
        function = getattr(library, name)
        function.argtypes = [c_void_p] * pointers + [c_int64] * integers + [c_double] * floats
        function.restype = None
    return library


def _compiled() -> Path:
    files = sorted(_FOLDER.glob("*.[ch]"))
    digest = hashlib.sha256(b"".join([repr(_COMMAND).encode(), *map(Path.read_bytes, files)]))
    path = cached_assets_path("structgen", "kernels") / f"{digest.hexdigest()[:16]}.so"
    if not path.exists():
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft, sources = Path(folder, path.name), (f for f in files if f.suffix == ".c")
            command = [*_COMMAND, *map(str, sources), "-lm", "-o", str(draft)]
            subprocess.run(command, check=True, capture_output=True, text=True)
            draft.replace(path)  # whole or not at all, as other processes may want it too
    return path
