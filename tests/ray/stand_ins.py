"""What Ray's workers run in these tests. It reaches them as a user's module does."""

import datetime as dt
import logging
import os
import signal
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, field_validator

from structgen.cli.options.model import ModelOptions
from structgen.testing import scripted

ADA = '{"name": "Ada", "age": 36}'


class Person(BaseModel):
    name: str
    age: int

    @field_validator("name")
    @classmethod
    def shout(cls, name):
        return name.upper()


class Fussy(BaseModel):
    due: dt.date
    total: int

    @field_validator("total")
    @classmethod
    def is_round(cls, total):
        if total % 10:
            raise ValueError("it is not round")
        return total


def texts(count):
    """The name stands elsewhere in each, so a result shows which text it came from."""
    return [f"{'So, ' * number}Ada is 36." for number in range(count)]


def mortal_engine(folder):
    """Its process is killed by a text with "always", and once by a text with "once"."""
    Path(folder, f"load-{os.getpid()}").write_text(os.environ["OMP_NUM_THREADS"])
    engine = scripted([ADA])
    submit = engine.submit

    def submit_or_die(requests):
        text, grave = requests[0].source, Path(folder, "killed")
        if "always" in text or ("once" in text and not grave.exists()):
            grave.touch()
            die()
        return submit(requests)

    engine.submit = submit_or_die
    return engine


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def loads(folder):
    """The number of threads that each load was given."""
    return [path.read_text() for path in Path(folder).glob("load-*")]


@dataclass(frozen=True)
class Mortal(ModelOptions):
    folder: str = ""

    def load(self, **_):
        logging.getLogger("structgen").warning("This model is pretended.")
        return mortal_engine(self.folder)


@dataclass(frozen=True)
class Stillborn(ModelOptions):
    def load(self, **_):
        die()
