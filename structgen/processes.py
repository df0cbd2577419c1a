"""Starting a Python process that runs a module of structgen."""

from __future__ import annotations

import os
import sys


def child_environment() -> dict[str, str]:
    """With our import path, but not the working folder, where a json.py could shadow Python's."""
    home = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    paths = map(os.path.abspath, sys.path)
    kept = [path for path in paths if path == home or path != os.getcwd()]
    return os.environ | {"PYTHONPATH": os.pathsep.join(kept)}
