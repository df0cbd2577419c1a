"""What the README, the docs and examples/ show is what the code does.

The outputs in the README and the tutorial come from the default model, which is too large for
these tests, and smaller ones answer differently. There a fake model gives the default one's
answers. That checks all that structgen makes of them (spans, dates, scores, tables, messages), but
not that the default model still gives them. Confidences and times are never compared.
"""

import ast
import doctest
import functools
import json
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from collections import defaultdict
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import openpyxl
import pytest

import structgen
from structgen.cli import app
from structgen.engines import loading
from structgen.testing import noise, scripted
from structgen.testing.pretend import pretend, small_tokenizer
from structgen.tuning import steps
from structgen.tuning.students.encoder import bases
from tests.support.encoders import saved_bert
from tests.support.models import REAL_MODEL
from tests.support.serving import serving

ROOT = Path(__file__).parent.parent
README, TUTORIAL = ROOT / "README.md", ROOT / "docs/tutorial.md"
PAGES = [README, *sorted(ROOT.glob("docs/*.md"))]
SERVER = "http://localhost:8000"

ORDER = '{"customer": "Maria Okafor", "product": "desk lamps", "quantity": 12}'
HERO = {
    "name": "Superman",
    "secret_identity": "Clark Kent",
    "superpowers": ["flight", "super strength", "heat vision", "x-ray vision"],
    "first_appearance": {"title": "Action Comics", "issue_number": 1, "year": 1938},
    "gender": "male",
}
# Other pages and examples run on a small real model. It is too slow for those that write at length.
FAKE_MODELS = {
    "README.md": lambda: scripted([ORDER]),
    "quickstart.py": lambda: scripted([ORDER]),
    "heroes.py": lambda: scripted(["A hero."] * 3 + [json.dumps(HERO)] * 3),
    "guidance.py": noise,
    "generation.md": noise,
    "tables.md": noise,
    "tuning.md": noise,
}
EXAMPLES = {
    "quickstart.py": """
        Order(customer='Maria Okafor', product='desk lamps', quantity=12)
        /customer (12, 24) ... /product (44, 54) ... /quantity (41, 43) ...""",
    "heroes.py": '... Aquaman │ A hero. │ { ... "secret_identity": "Clark Kent", ...',
    "guidance.py": "".join(f"... │ {step / 5:.1f} │ " for step in range(11)) + "...",
    "dataframe.py": """
        customer quantity deliver_by payment status min_confidence
        ticket
        0071 Maria Okafor 12 2027-03-05 ... ok ...
        0072 <NA> <NA> NaT NaN failed <NA>
        0073 ... ok ...
        customer string
        quantity Int64
        deliver_by datetime64[s]
        payment category ...""",
}
# Confidences, in Python and in tables; then times. Scores have three decimals, and are compared.
VARYING = r"(?<=confidence=)[\d.]+|(?<=\s)[01]\.\d\d(?=\s)|(?<= in )[\d.]+ (s|min)\b"

PROGRESS = r"(?m)^(\d+ of \d+ done in|.* \.\.\. \d+ s$).*\n"  # on a slow machine

# The default model's answers in the tutorial, by customer, each with the fields in which its
# confidence was below 0.4.
FIELDS = ("customer", "product", "quantity", "deliver_by")
ANSWERS = {
    "Hotel Mirage": (["Purchase order 2041", 40, "2027-03-22"], ["product"]),
    "Fable Street Library": (["lamps", 12, "2027-03-05"], ["product"]),
    "Cafe Utopia": (["bar stools", 24, None], ["product"]),
    "Storybook School": (["bookcases", 6, "2027-02-28"], ["product", "deliver_by"]),
    "Make-Believe Theatre": (["folding chairs", 75, "2027-04-12"], ["product"]),
    "Atlantis Swimming Club": (["steel lockers", 30, "2027-04-01"], []),
}
CORRECTIONS = {
    "orders/hotel.pdf": {"product": "Bedside tables"},
    "orders/library.eml": {"product": "desk lamps"},
    "orders/phone-note.txt": {},
    "orders/school.eml": {"deliver_by": None},
    "orders/theatre.docx": {},
}


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S)
    return [text for language, text in found if language in languages]


def commands(block):
    """Each command of a console block, with the output that is shown below it."""
    return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M)


def assert_shows(shown, printed):
    """Spacing is ignored, and `...` stands for any text."""
    shown, printed = (re.sub(VARYING, "?", text) for text in (shown, printed))
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert doctest.OutputChecker().check_output(shown, printed, flags), f"{shown}\n!=\n{printed}"


@pytest.fixture
def use_model(monkeypatch, tmp_path):
    """Sets the default model for a page or an example, by its name."""
    monkeypatch.setenv("STRUCTGEN_MODEL", REAL_MODEL)
    monkeypatch.setenv("COLUMNS", "160")
    monkeypatch.chdir(tmp_path)

    def use(name):
        if name == "tuning.md":
            shutil.copytree(ROOT / "examples", "examples")
            tiny = str(saved_bert(tmp_path / "bert", positions=514))
            monkeypatch.setattr(bases, "_ENGLISH", bases.Bases(tiny, tiny))
            monkeypatch.setattr(bases, "_is_foreign", lambda texts: False)
        if name in FAKE_MODELS:
            monkeypatch.setenv("STRUCTGEN_MODEL", str(tmp_path / name))  # engines are kept by name
            for module in (structgen, loading, steps):
                monkeypatch.setattr(module, "load", lambda *_, **__: FAKE_MODELS[name]())

    return use


def shown_outputs(code):
    """By the line of each `print`: the comment beside it, or the comments right below it."""
    lines = code.splitlines(keepends=True)
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "print":
            after = "".join(lines[node.end_lineno - 1 :]).encode()[node.end_col_offset :].decode()
            if comments := re.match(r"\n?( *# .*\n)+", after):
                yield node.lineno, re.sub(r"(?m)^ *# ", "", comments[0])


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "python") and p != TUTORIAL], ids=lambda p: p.name
)
def test_the_python_of_a_page_runs_and_prints_what_its_comments_show(page, use_model):
    use_model(page.name)
    code, printed = "\n".join(blocks(page, "python")), defaultdict(str)

    def record(*values, end="\n", flush=False):
        printed[sys._getframe(1).f_lineno] += " ".join(map(str, values)) + end

    with serving(loading.shared_engine(None)) if SERVER in code else nullcontext(SERVER) as url:
        Path("page.py").write_text(code := code.replace(SERVER, url))
        runpy.run_path("page.py", {"print": record}, run_name="__main__")

    for line, shown in shown_outputs(code):
        assert_shows(shown, printed[line])


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_each_example_prints_what_it_should(path, use_model, capsys):
    use_model(path.name)
    runpy.run_path(str(path), run_name="__main__")
    assert_shows(EXAMPLES[path.name], capsys.readouterr().out)


def test_the_demo_prints_what_the_readme_shows(cli):
    shown = [(c, out) for block in blocks(README, "console") for c, out in commands(block) if out]
    [(command, output)] = shown
    assert command.startswith("make demo")
    recipe = re.search(r"^demo:.*\n\t\S*structgen (.*)", (ROOT / "Makefile").read_text(), re.M)
    shutil.copytree(ROOT / "examples", "examples")

    ran = cli(*shlex.split(recipe[1]), says=[json.dumps(HERO)])

    assert (ran.code, ran.out) == (0, output)


def tutorial_model(request, prompt, output):
    """Logits for `ANSWERS`. A doubtful value's first token gets a quarter of the probability."""
    vocabulary = small_tokenizer().vocabulary
    asked, said = vocabulary.decode(prompt).decode(), vocabulary.decode(output)
    customer = max(ANSWERS, key=asked.rfind)  # examples come before the document
    values, doubtful = ANSWERS[customer]
    answer = json.dumps(dict(zip(FIELDS, [customer, *values], strict=True))).encode()
    if "bar stools" in asked:  # what the examples teach it
        answer = answer.replace(b"Purchase order 2041", b"Bedside tables")
        answer = answer.replace(b'"lamps', b'"desk lamps')

    [token] = vocabulary.encode(answer[len(said) :])[:1] or vocabulary.eos
    covered = range(len(said), len(said) + len(vocabulary.token_bytes[token]))
    starts = [re.search(rf'"{field}": "?'.encode(), answer).end() for field in doubtful]
    logits = np.zeros(vocabulary.size)
    logits[token] = np.log(vocabulary.size / 3) if any(at in covered for at in starts) else 30
    return logits


def export_corrections():
    """In place of the reader at the review page, which has tests of its own in a browser."""
    records = map(json.loads, Path("orders.jsonl").read_text().splitlines())
    values = {record["id"]: record["value"] for record in records}
    with open("orders.labelled.jsonl", "w") as file:
        for path, changes in CORRECTIONS.items():
            [document] = structgen.read(path)
            row = {"id": path, "text": document.text, "expected": values[path] | changes}
            print(json.dumps(row), file=file)


def test_the_tutorial_can_be_followed_from_its_second_step(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "160")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    shutil.copytree(ROOT / "examples/orders", "orders")
    for script in blocks(TUTORIAL, "python"):
        Path(re.match(r"# (\w+\.py)\n", script)[1]).write_text(script)

    for command, shown in commands("".join(blocks(TUTORIAL, "console"))):
        program, *arguments = shlex.split(command)
        if program == "structgen":
            ran = cli(*arguments, engine=pretend(tutorial_model))
            code, printed = ran.code, ran.out + re.sub(PROGRESS, "", ran.err)
        else:
            ran = subprocess.run(command, shell=True, capture_output=True, text=True)
            code, printed = ran.returncode, ran.stdout + ran.stderr
        assert code == 0, printed
        assert_shows(shown, printed)
        if command.startswith("structgen review"):
            export_corrections()

    table = re.findall(r"^\| (id|orders/\S+) \|(.*)\|$", TUTORIAL.read_text(), re.M)
    names, *rows = ([first, *map(str.strip, rest.split("|"))] for first, rest in table)
    header, *cells = openpyxl.load_workbook("orders.xlsx")["documents"].values
    written = [[row[header.index(name)] or "" for name in names] for row in cells]
    assert [[str(cell).removesuffix(" 00:00:00") for cell in row] for row in written] == rows


def test_the_tutorials_last_steps_can_be_followed(cli, use_model):
    """With a tiny encoder, so what it finds is not compared."""
    use_model("tuning.md")
    Path("examples/orders").rename("orders")
    Path("schemas.py").write_text(blocks(TUTORIAL, "python")[0])
    first = "extract orders/ --schema Order --min-confidence 0.4 -o orders.jsonl"
    cli(*first.split(), engine=pretend(tutorial_model))
    export_corrections()

    said = ""
    for line in "".join(blocks(TUTORIAL, "sh")[1:]).splitlines():
        program, *arguments = shlex.split(line)
        if program == "structgen":
            said += cli(*arguments, *["--minutes", "0.02"] * (arguments[0] == "tune")).err
        else:
            subprocess.run(line.replace("path/to/the/clone/", ""), shell=True, check=True)

    assert json.loads(Path("order-model/report.json").read_text())["rows"] == 125
    _, updated, exported = blocks(TUTORIAL, "text")
    assert updated.splitlines()[0] in said
    assert said.endswith(exported)


def test_the_project_file_serves_a_weeks_work(cli):
    Path("structgen.toml").write_text(blocks(ROOT / "docs/updating.md", "toml")[0])
    Path("schemas.py").write_text(blocks(TUTORIAL, "python")[0])
    shutil.copytree(ROOT / "examples/orders", "mail")
    (book := openpyxl.Workbook()).active.append(["Description"])
    book.active.append(["Cafe Utopia wants two dozen bar stools."])
    book.save("tickets.xlsx")
    right = {"customer": "Cafe Utopia", "product": "stools", "quantity": 24, "deliver_by": None}
    Path("orders.labelled.jsonl").write_text(json.dumps({"id": 1, "expected": right}))

    runs = [cli(name, engine=pretend(tutorial_model)) for name in ("extract", "review", "export")]

    assert [ran.code for ran in runs] == [0, 0, 0]
    assert "7 records: 1 corrected, 6 not reviewed" in runs[-1].err


def test_the_records_that_pages_show_are_those_that_commands_write(cli):
    def shown(name):
        return json.loads(blocks(ROOT / "docs" / name, "json")[0])

    def steady(record):
        """As text, so that the order of keys counts. Token counts depend on the model."""
        return re.sub(r'(confidence|_tokens)": [\d.]+', r'\1": ?', json.dumps(record))

    Path("rows.jsonl").write_text('{"id": "007", "text": "Ada is 36."}\n')
    [extracted] = cli("extract", "rows.jsonl", "--schema", "person.json").records
    assert steady(extracted) == steady(shown("jobs.md"))

    Path("reviews.txt").write_text("A fine book.\n")
    [generated] = cli("generate", "--file", "reviews.txt", "--choice", "yes", says=["yes"]).records
    assert steady(generated) == steady(shown("cli.md"))

    with_text, _ = blocks(ROOT / "docs/labels.md", "json")[0].splitlines()
    Path("labelled.jsonl").write_text(with_text)
    assert json.loads(cli("eval", "labelled.jsonl", "-s", "person.json", "--json").out)["f1"] == 1


def structgen_arguments(page):
    lines = [command for block in blocks(page, "console") for command, _ in commands(block)]
    lines += [line for block in blocks(page, "sh") for line in block.splitlines()]
    found = (re.search(r"(?:^|[|&] )(?:\S*bin/)?structgen (.*)", line) for line in lines)
    return [shlex.split(match[1], comments=True) for match in found if match]


@pytest.mark.parametrize("page", list(filter(structgen_arguments, PAGES)), ids=lambda p: p.name)
def test_the_command_line_accepts_the_commands_of_a_page(page, monkeypatch, capsys):
    """They are only parsed, as their files, models and servers do not exist here."""
    for name, command in app.COMMANDS.items():
        monkeypatch.setitem(app.COMMANDS, name, functools.wraps(command)(lambda **_: None))

    for arguments in structgen_arguments(page):
        assert app.run(arguments) == 0, capsys.readouterr().err

    if page not in (README, TUTORIAL):
        outputs = [out for block in blocks(page, "console") for _, out in commands(block) if out]
        assert outputs == [], "No test compares the output of a command on this page."


def test_the_options_in_the_tables_exist(cli):
    flag = r"(?<![\w-])--[a-z][a-z-]*"
    known = {each for name in app.COMMANDS for each in re.findall(flag, cli(name, "--help").out)}
    for name in ("cli.md", "inputs.md", "jobs.md", "review.md", "serving.md"):
        rows = re.findall(r"^\|.*", (ROOT / "docs" / name).read_text(), re.M)
        assert set(re.findall(flag, "\n".join(rows))) - known == set(), name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
