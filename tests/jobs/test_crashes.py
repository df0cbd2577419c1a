"""Real processes die at seeded points, and --resume must give the bytes of an unbroken run."""

import multiprocessing
import random
import re
import signal

import pytest

from tests.support.jobs import FORMATS, echo, exit_code, rows, start

ROWS = 10


class Job:
    def __init__(self, cli, folder, extension, size=ROWS):
        (folder / "rows.jsonl").write_bytes(rows(size))
        self.path = folder / f"out.{extension}"
        self.command = ("extract", "rows.jsonl", "-s", "person.json", "-o", self.path.name)
        self._cli, self._folder = cli, folder
        self._summary = _timeless(cli(*self.command, engine=echo()).err)
        self.unbroken = self.path.read_bytes()
        self._files = self._listing()
        self.forget()

    def forget(self):
        for name in self._listing():
            (self._folder / name).unlink()

    def assert_resumes(self):
        ran = self._cli(*self.command, "--resume", engine=echo())
        assert (ran.code, _timeless(ran.err)) == (1, self._summary)
        assert (self.path.read_bytes(), self._listing()) == (self.unbroken, self._files)

    def _listing(self):
        return sorted(path.name for path in self._folder.glob(f"*{self.path.name}*"))


def _timeless(err):
    return re.sub(r" in [\d.]+ s", "", err.splitlines()[-1])


@pytest.mark.parametrize("extension", FORMATS)
def test_killed_again_and_again_at_random_points(cli, folder, extension):
    job, chance = Job(cli, folder, extension), random.Random(extension)
    codes = [exit_code(*job.command, kill_at=chance.randrange(4, 12))]
    while codes[-1] == -signal.SIGKILL and len(codes) < 20:
        codes.append(exit_code(*job.command, "--resume", kill_at=chance.randrange(20)))
    assert len(codes) > 2
    assert (codes[-1], job.path.read_bytes()) == (1, job.unbroken)
    job.assert_resumes()


@pytest.mark.heavy
@pytest.mark.parametrize("extension", FORMATS)
def test_killed_at_every_point_from_start_to_finish(cli, folder, extension):
    job = Job(cli, folder, extension, size=3)
    for point in range(40):
        code = exit_code(*job.command, kill_at=point)
        job.assert_resumes()
        job.forget()
        if code != -signal.SIGKILL:
            break
    assert (code, point > 12) == (1, True)


@pytest.mark.parametrize("extension", FORMATS)
def test_killed_in_the_middle_of_a_line_and_then_out_of_room(cli, folder, extension):
    job, chance = Job(cli, folder, extension), random.Random(extension)
    first, second = chance.randrange(400, 1000), chance.randrange(1200, 2000)
    assert exit_code(*job.command, room=first, survives=False) == -signal.SIGXFSZ
    assert exit_code(*job.command, "--resume", room=second) == 2
    *_, message = (folder / "stderr.txt").read_text().splitlines()
    assert message.startswith(f"Error: {job.path.name} cannot be written")
    assert message.endswith("--resume.")
    job.assert_resumes()


def test_out_of_room_while_parquet_is_written(cli, folder):
    job = Job(cli, folder, "parquet", size=3)
    assert exit_code(*job.command, room=len(job.unbroken) // 2) == 2
    assert (folder / "stderr.txt").read_text().count("\n") == 1
    assert (folder / "out.parquet.partial").read_bytes().count(b"\n") == 3
    assert not job.path.exists()
    job.assert_resumes()


def test_two_runs_exclude_each_other_until_one_is_dead(cli, folder):
    job = Job(cli, folder, "csv")
    (folder / "link.csv").symlink_to("out.csv")
    ours, theirs = multiprocessing.Pipe()
    first = start(*job.command, loading=theirs)
    try:
        assert ours.poll(60)
        for options in ((), ("--resume",), ("--overwrite",), ("-o", "link.csv")):
            ran = cli(*job.command, *options)
            assert (ran.code, ran.loads) == (2, [])
            assert "Another run is writing" in ran.err
    finally:
        first.kill()
        first.join()
    job.assert_resumes()
