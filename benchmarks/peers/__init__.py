"""The tools that structgen is compared with, installed outside its environment."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HOME = ROOT / ".peers"


def file_name(model: str) -> str:
    """A hub name or a folder, as one component of a path."""
    return model.strip("/").replace("/", "--")
