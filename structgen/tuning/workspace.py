"""The output folder while a run lasts. Finished steps stay in it, so `resume` skips them."""

from __future__ import annotations

import json
import os
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from structgen.errors import OptionError
from structgen.extraction.tuned import CONTENTS, MANIFEST, WORK_FOLDER


class Workspace:
    def __init__(self, output: Path) -> None:
        self.output = output
        self.path = output / WORK_FOLDER
        self._began = time.monotonic()

    def begin(self, identity: Mapping[str, object]) -> None:
        """Adds the time that an earlier run with the same `identity` has taken."""
        earlier = self.read("identity") or identity
        if changed := [name for name, value in identity.items() if earlier.get(name) != value]:
            raise OptionError(
                f"The unfinished run in {self.output} differs in its {' and '.join(changed)}. "
                "Give the same as then, or start again with --overwrite."
            )
        self.write("identity", identity)
        self._began -= self.read("seconds") or 0

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For what comes on top of a run's minutes."""
        began = time.monotonic()
        try:
            yield
        finally:
            self._began += time.monotonic() - began

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    @property
    def holds_work(self) -> bool:
        """Whether a step is done or partly done, so that there is something to go on from."""
        return (self.path / "seconds.json").exists() or any(self.path.glob("*.checkpoint"))

    def read(self, name: str) -> Any:
        file = self.path / f"{name}.json"
        return json.loads(file.read_bytes()) if file.exists() else None

    def write(self, name: str, data: object) -> None:
        partial = self.path / f"{name}.partial"
        partial.write_text(json.dumps(data))
        partial.replace(self.path / f"{name}.json")

    def publish(self, folder: Path) -> None:
        """The manifest goes first and comes last, so no mixture of two models can be loaded."""
        names = sorted(os.listdir(folder), key=lambda name: name == MANIFEST)
        listed = self.output / CONTENTS
        earlier = []
        with suppress(FileNotFoundError, ValueError, TypeError):
            earlier = list(json.loads(listed.read_bytes()))
        (self.output / MANIFEST).unlink(missing_ok=True)
        for old in self.output.iterdir():
            if old.name in (*earlier, *names):
                shutil.rmtree(old) if old.is_dir() else old.unlink()
        listed.write_text(json.dumps(names) + "\n")
        for name in names:
            # Copied, so that a kill at this point still leaves all that `resume` needs.
            copy = shutil.copytree if (folder / name).is_dir() else shutil.copyfile
            copy(folder / name, self.path / "copying")
            (self.path / "copying").replace(self.output / name)


@contextmanager
def opened(output: Path, *, resume: bool, overwrite: bool) -> Iterator[Workspace]:
    """The work is removed if the block ends well, or if it fails before there is any."""
    if resume and overwrite:
        raise OptionError(
            "resume goes on with a run, and overwrite starts again. Give one of them."
        )
    workspace, existed = Workspace(output), output.exists()
    work = workspace.path
    if existed and not workspace.holds_work:
        _check_free(output, overwrite=overwrite)
    try:
        work.mkdir(parents=True, exist_ok=True)
        lock = FileLock(work / "lock").acquire(blocking=False)
    except Timeout:
        raise OptionError(
            f"Another run is tuning {output}. Wait, or name another folder."
        ) from None
    except OSError as error:
        raise OptionError(
            f"{output} cannot be written: {error.strerror}. Name another folder."
        ) from None
    is_done = False
    try:
        with lock:
            goes_on = workspace.holds_work and not overwrite
            if goes_on and not resume:
                raise OptionError(
                    f"{output} holds an unfinished run. Go on with --resume, or start again with "
                    "--overwrite."
                )
            for old in work.iterdir():
                if old.name == "copying" or not (goes_on or old.name == "lock"):
                    shutil.rmtree(old) if old.is_dir() else old.unlink()
            yield workspace
            is_done = True
    finally:
        if is_done or not workspace.holds_work:
            shutil.rmtree(work)
            if not (existed or any(output.iterdir())):
                output.rmdir()


def _check_free(output: Path, *, overwrite: bool) -> None:
    if (output / MANIFEST).exists():
        if not overwrite:
            raise OptionError(
                f"{output} holds a finished model. Name another folder, or replace the model with "
                "--overwrite."
            )
    elif not output.is_dir() or set(os.listdir(output)) - {WORK_FOLDER}:
        raise OptionError(f"{output} exists, and is no tuned folder. Name a new or empty folder.")
