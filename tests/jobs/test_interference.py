"""A job never claims what it has not done, whatever happens to its files or its server."""

import asyncio
import json
import multiprocessing
import os
from pathlib import Path

import pytest

import structgen
from structgen import Extractor, engines
from structgen.cli.app import run
from structgen.cli.options import model
from structgen.engines.hosted.openai import faults, outages
from structgen.jobs.completions import Completer
from tests.support.jobs import echo, rows, start
from tests.support.mock_server import MockServer, fails, models, says

EXTRACT = ("extract", "rows.jsonl", "-s", "person.json")


@pytest.fixture(autouse=True)
def _rows(folder):
    (folder / "rows.jsonl").write_bytes(rows(6).replace(b'{"id": \n', b""))


@pytest.fixture
def meanwhile(monkeypatch):
    """Has `action` happen once, after so many results."""

    def arrange(action, after=2, owner=Extractor, name="map"):
        whole = getattr(owner, name)

        def interfering(self, items):
            monkeypatch.setattr(owner, name, whole)
            for number, result in enumerate(whole(self, items), 1):
                yield result
                if number == after:
                    action()

        monkeypatch.setattr(owner, name, interfering)

    return arrange


def replace_with_mine(path):
    Path("mine").write_text("mine\n")
    os.replace("mine", path)


@pytest.mark.parametrize("after", [2, 5])
@pytest.mark.parametrize("action", [os.unlink, replace_with_mine])
@pytest.mark.parametrize(
    ("out", "log"), [("out.csv", "out.csv"), ("o.parquet", "o.parquet.partial")]
)
def test_an_output_that_vanishes_is_an_error_and_its_records_are_saved(
    cli, meanwhile, out, log, action, after
):
    cli(*EXTRACT, "-o", f"whole.{out}", engine=echo())
    meanwhile(lambda: action(log), after)
    ran = cli(*EXTRACT, "-o", out, engine=echo())
    assert (ran.code, f"The records so far are in {log}.rescued" in ran.err) == (2, True)
    assert not os.path.exists(log) or Path(log).read_text() == "mine\n"
    os.replace(f"{log}.rescued", log)
    ran = cli(*EXTRACT, "-o", out, "--resume", engine=echo(asked := set()))
    assert (ran.code, len(asked)) == (0, 5 - after)
    assert Path(out).read_bytes() == Path(f"whole.{out}").read_bytes()


@pytest.mark.parametrize("change", [lambda data: b"", lambda data: data.replace(b"Ada", b"Eve")])
def test_an_output_that_is_written_over_is_an_error(cli, meanwhile, change):
    out = Path("out.json")
    meanwhile(lambda: out.write_bytes(change(out.read_bytes())))
    ran = cli(*EXTRACT, "-o", out, engine=echo())
    assert (ran.code, "changed by another program" in ran.err) == (2, True)


@pytest.mark.parametrize("options", [("-o", "out.parquet"), ("-o", "out.jsonl", "--update")])
def test_a_file_that_appears_in_the_outputs_place_is_not_replaced(cli, meanwhile, options):
    if "--update" in options:
        cli("extract", "ada.txt", "-s", "person.json", "-o", "out.jsonl")
    meanwhile(lambda: replace_with_mine(options[1]))
    ran = cli(*EXTRACT, *options, engine=echo())
    assert (ran.code, Path(options[1]).read_text()) == (2, "mine\n")
    assert "replaced during the run" in ran.err


@pytest.mark.parametrize("options", [(), ("-o", "out.jsonl")])
def test_an_input_that_is_rewritten_is_named(cli, meanwhile, options):
    path = Path("rows.jsonl")
    meanwhile(lambda: path.write_bytes(path.read_bytes().replace(b"Ada", b"Eve")), after=5)
    ran = cli(*EXTRACT, *options, engine=echo())
    assert ran.code == 1
    assert "Changed during the run, so records may be wrong or missing: rows.jsonl" in ran.err
    if options:
        assert cli(*EXTRACT, *options, "--update", engine=echo()).code == 0
        assert "Eve" in Path("out.jsonl").read_text("utf-8")


@pytest.mark.parametrize("action", [lambda path: os.utime(path, (1, 1)), os.unlink])
def test_an_input_that_is_touched_or_cleared_away_is_no_fault(cli, meanwhile, action):
    meanwhile(lambda: action("rows.jsonl"), after=5)
    assert cli(*EXTRACT, "-o", "out.jsonl", engine=echo()).code == 0


def test_generate_notices_too(cli, meanwhile):
    meanwhile(lambda: os.unlink("out.jsonl"), owner=Completer, name="records")
    ran = cli("generate", "-f", "rows.jsonl", "-o", "out.jsonl")
    assert (ran.code, "deleted, moved or replaced during the run" in ran.err) == (2, True)


GENERATE = ("generate", "-f", "rows.jsonl", "-o", "out.jsonl", "--overwrite")
JOB = (*EXTRACT, "-o", "out.jsonl", "--overwrite")


@pytest.mark.parametrize(("first", "second"), [(JOB, GENERATE), (GENERATE, JOB)])
def test_one_command_does_not_write_over_anothers_running_job(cli, first, second):
    ours, theirs = multiprocessing.Pipe()
    running = start(*first, loading=theirs)
    try:
        assert ours.poll(60)
        ran = cli(*second)
        assert (ran.code, ran.loads, "Another run is writing" in ran.err) == (2, [], True)
    finally:
        running.kill()
        running.join()


ADA = '{"name": "Ada", "age": 36}'


@pytest.fixture
def served(monkeypatch, capsys):
    """Runs a job, one request at a time, on a server that follows the script."""
    monkeypatch.setattr(faults, "_FIRST_WAIT", 0.001)
    monkeypatch.setattr(outages, "_SECONDS_BETWEEN_TRIES", 0.001)
    monkeypatch.setattr(engines, "load", structgen.load)

    def call(*script, options=()):
        with MockServer(*script, pages=models("m")) as server:
            where = ("--base-url", f"{server.url}/v1", "-m", "m", "--batch-size", "1")
            code = run([*EXTRACT, "-o", "out.jsonl", *where, *options])
        lines = (
            Path("out.jsonl").read_text("utf-8").splitlines() if os.path.exists("out.jsonl") else []
        )
        return code, capsys.readouterr().err, [json.loads(line)["status"] for line in lines]

    return call


@pytest.mark.parametrize("down", [fails(503), fails(502), fails(429), lambda exchange: None])
def test_a_job_waits_for_a_server_that_is_down(served, down):
    code, err, statuses = served(ADA, ADA, *[down] * 30, ADA)
    assert (code, statuses) == (0, ["ok"] * 5)
    assert "is down. Waiting up to 180 s" in err


def test_a_job_stops_resumably_if_the_server_stays_down(served, monkeypatch):
    monkeypatch.setattr(model, "PATIENCE", 0.05)
    code, err, statuses = served(ADA, ADA, fails(503))
    assert (code, statuses, "--resume goes on from there" in err) == (2, ["ok"] * 2, True)
    assert served(ADA, options=["--resume"])[::2] == (0, ["ok"] * 5)


def test_a_server_that_never_worked_is_not_waited_for(served):
    code, err, statuses = served(fails(503, "Loading model"))
    assert (code, statuses, "Loading model" in err, "Waiting" in err) == (2, [], True, False)


@pytest.mark.parametrize("name", ["Ada", "Kai"])
def test_a_document_that_only_it_cannot_answer_fails_alone(served, name):
    def picky(exchange):
        is_bad = name in exchange.body["messages"][-1]["content"]
        (fails(500) if is_bad else says(ADA))(exchange)

    code, _, statuses = served(picky)
    assert (code, sorted(statuses)) == (1, ["failed", "ok", "ok", "ok", "ok"])
    assert served(ADA, options=["--retry-failed"])[::2] == (0, ["ok"] * 5)


def test_the_requests_of_a_batch_share_one_wait():
    waits, probes = outages.Outages(0, "server"), []

    async def probe():
        probes.append(await asyncio.sleep(0))
        return faults.Fault("status", "Down", 503)

    async def batch():
        return await asyncio.gather(*(waits.outlast(probe, wait=True) for _ in range(8)))

    for number in (1, 2):  # a later batch tries again
        assert (all(asyncio.run(batch())), len(probes)) == (True, number)
