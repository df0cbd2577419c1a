"""Tables go to stdout, progress to stderr."""

import os
import platform
import re
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path


def progress(message: str) -> None:
    print(time.strftime("%H:%M:%S"), message, file=sys.stderr, flush=True)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def processor() -> str:
    """The processor's name, with the instruction sets that decide which precision is fast."""
    path = Path("/proc/cpuinfo")
    info = path.read_text() if path.exists() else ""
    name = re.search(r"model name\s*: (.+)", info)
    known = ("avx2", "avx512f", "avx512_vnni", "avx512_bf16", "amx_bf16")
    flags = ", ".join(flag for flag in known if flag in info.split())
    described = name[1] if name else platform.processor() or platform.machine()
    return f"{described} ({flags})" if flags else described
