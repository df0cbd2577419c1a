import pytest

from structgen.testing import scripted
from tests.support.playground import SAYS
from tests.support.serving import serving


@pytest.fixture(scope="module")
def url():
    with scripted([SAYS]) as engine, serving(engine) as url:
        yield url


@pytest.fixture
def page(profile):
    return profile.new_page()
