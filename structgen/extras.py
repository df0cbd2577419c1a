"""Optional libraries, imported where they are used."""

from __future__ import annotations

import importlib
from typing import Any

from structgen.errors import StructgenError


def import_extra(module: str, extra: str, purpose: str, error_class: type[StructgenError]) -> Any:
    """The module, or an error that says how to get it. `purpose` is as in "Reading a.pdf"."""
    try:
        return importlib.import_module(module)
    except Exception as error:  # native libraries fail in their own ways
        missing = isinstance(error, ModuleNotFoundError) and module.startswith(str(error.name))
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        cause = "is not installed" if missing else f"cannot be imported ({reason:.200})"
        raise error_class(
            f"{purpose} needs {module}, which {cause}. Run `pip install '.[{extra}]'` in "
            "structgen's folder."
        ) from error
