"""Optional libraries, imported where they are used."""

from __future__ import annotations

import importlib
from typing import Any

from structgen.errors import ModelError


def import_extra(module: str, extra: str) -> Any:
    """The module, or an error that says how to get it."""
    try:
        return importlib.import_module(module)
    except Exception as error:  # native libraries fail in their own ways
        missing = isinstance(error, ModuleNotFoundError) and error.name == module.partition(".")[0]
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        cause = "is not installed" if missing else f"cannot be imported ({reason:.200})"
        raise ModelError(
            f"The {extra} engine needs {module}, which {cause}. Run "
            f"`pip install '.[{extra}]'` in structgen's folder."
        ) from error
