"""The command works outside the checkout, installed as users install it."""

import json
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

pytestmark = pytest.mark.heavy

ROOT = Path(__file__).parent.parent
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXT = (
    "Superman, whose secret identity is Clark Kent, can fly. "
    "He first appeared in Action Comics #1 in 1938."
)


def call(*command, cwd):
    ran = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=600)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a repository of its own, so that uncommitted changes are tested too."""
    copy = tmp_path_factory.mktemp("repository")
    names = call("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in names.split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    call("git", "init", cwd=copy)
    call("git", "add", ".", cwd=copy)
    settings = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    call("git", *settings, "commit", "--no-gpg-sign", "-m", "Copy", cwd=copy)
    return copy


def wheel(repository, folder):
    call(sys.executable, "-m", "pip", "wheel", "--no-deps", repository, cwd=folder)
    return next(folder.glob("structgen-*.whl"))


def git_url(repository, folder):
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_extract_works_when_installed(package, repository, tmp_path, monkeypatch):
    for name in ("OMP_NUM_THREADS", "PYTHONPATH"):
        monkeypatch.delenv(name, raising=False)
    call(sys.executable, "-m", "venv", "--without-pip", "env", cwd=tmp_path)
    python = tmp_path / "env/bin/python"
    install = ["-m", "pip", "--python", python, "install", "--no-deps"]
    call(sys.executable, *install, package(repository, tmp_path), cwd=tmp_path)
    # The dependencies are borrowed. A folder named in a .pth file has its own .pth files ignored,
    # so the checkout's editable install stays out of sight.
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    (tmp_path / "file.txt").write_text(TEXT)

    place = call(python, "-c", "import structgen; print(structgen.__file__)", cwd=tmp_path)
    command = ["extract", "file.txt", "--schema", "Hero", "--model", MODEL]
    hero = json.loads(call(python.with_name("structgen"), *command, cwd=tmp_path))

    assert Path(place.strip()).is_relative_to(packages)
    assert (packages / "structgen/py.typed").exists()
    assert hero["first_appearance"]["year"] == 1938
