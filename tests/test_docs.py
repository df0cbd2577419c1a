"""The Python in the README, the docs and examples/ runs, on a small real model."""

import re
import runpy
from contextlib import nullcontext
from pathlib import Path

import pytest

from structgen.engines.loading import shared_engine
from tests.support.models import REAL_MODEL
from tests.support.serving import serving

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SERVER = "http://localhost:8000"
EXAMPLES = {
    "quickstart.py": ["Order(customer=", "/quantity"],
    "heroes.py": ["Aquaman", '"year"'],
    "dataframe.py": ["Maria Okafor", "2027-03-05", "failed", "Int64", "datetime64", "category"],
    "guidance.py": [f" {step / 5:.1f} " for step in range(11)],
}


@pytest.fixture(autouse=True)
def small_model(monkeypatch, tmp_path):
    monkeypatch.setenv("STRUCTGEN_MODEL", REAL_MODEL)
    monkeypatch.setenv("COLUMNS", "160")
    monkeypatch.chdir(tmp_path)


def code(page):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text(), re.M | re.S))


@pytest.mark.parametrize("page", list(filter(code, PAGES)), ids=lambda page: page.name)
def test_the_code_of_a_page_runs_from_top_to_bottom(page, tmp_path):
    script = tmp_path / "page.py"
    calls_a_server = SERVER in code(page)
    with serving(shared_engine(None)) if calls_a_server else nullcontext(SERVER) as url:
        script.write_text(code(page).replace(SERVER, url))
        assert runpy.run_path(str(script), run_name="__main__")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_each_example_prints_what_it_should(path, capsys):
    runpy.run_path(str(path), run_name="__main__")
    printed = capsys.readouterr().out
    assert [text for text in EXAMPLES[path.name] if text not in printed] == []
