"""The libraries that people have, with their default settings, on a real model."""

import json
import subprocess

import pytest

import structgen
from structgen.schemas import Hero
from tests.support import clients
from tests.support.models import REAL_MODEL
from tests.support.serving import serving

pytestmark = pytest.mark.heavy


@pytest.fixture(scope="module")
def answers():
    python = clients.ROOT / ".venv/clients/bin/python"
    assert python.exists(), "Install the clients with `make setup-all`."
    with structgen.load(REAL_MODEL) as engine, serving(engine) as url:
        command = [python, "-I", clients.__file__, url]
        ran = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert ran.returncode == 0, ran.stderr
    return json.loads(ran.stdout.splitlines()[-1])


@pytest.mark.parametrize("way", clients.WAYS)
def test_a_library_gets_a_hero(answers, way):
    assert isinstance(answers[way], dict), answers[way]
    hero = Hero.model_validate(answers[way])
    assert {hero.name, hero.secret_identity} & {"Batman", "Bruce Wayne"}
