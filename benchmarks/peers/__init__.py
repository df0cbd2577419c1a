"""The tools that structgen is compared with, installed outside its environment."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HOME = ROOT / ".peers"
PYTHON = HOME / "venv" / "bin" / "python"


def file_name(model: str) -> str:
    """A hub name or a folder, as one component of a path."""
    return model.strip("/").replace("/", "--")
