"""The options. tests/ray has what needs a cluster."""

import socket
import sys

import pytest
import typer

from structgen.cli.app import _app
from structgen.cli.options.ray import with_address


@pytest.mark.parametrize(
    ("given", "spelt"),
    [
        ("rows.jsonl --ray", "rows.jsonl --ray=local"),
        ("--ray rows.jsonl", "--ray=local rows.jsonl"),
        ("--ray *.pdf", "--ray=local *.pdf"),
        ("--ray -", "--ray=local -"),
        ("--overwrite --ray --ray-workers 2", "--overwrite --ray=local --ray-workers 2"),
        ("--ray head:6379 rows.jsonl", None),
        ("--ray ray://[::1]:10001", None),
        ("--ray auto", None),
        ("--ray=auto", None),
        ("--instructions --ray", None),
        ("-- --ray", None),
    ],
)
def test_the_address_is_optional(folder, given, spelt):
    words = with_address(typer.main.get_command(_app()), ["extract", *given.split()])
    assert words == ["extract", *(spelt or given).split()]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--ray head", "'head', which is no address and no input"),
        ("--ray head:99999", "no address"),
        ("--ray-workers 2", "Add --ray"),
        ("--ray=local --ray-gpus 1.5", "a share such as 0.5"),
        ("--ray=local --device cuda:1", "CUDA_VISIBLE_DEVICES"),
        ("--ray", "pip install '.[ray]'"),
    ],
)
def test_refusals(cli, monkeypatch, options, message):
    monkeypatch.setitem(sys.modules, "ray", None)
    ran = cli("extract", "rows.jsonl", "-s", "person.json", *options.split())
    assert (ran.code, ran.out, ran.loads) == (2, "", [])
    assert message in ran.err


def test_an_address_where_nothing_listens_is_refused(cli, folder):
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        ran = cli("extract", "rows.jsonl", "-s", "person.json", "-o", "out.jsonl", "--ray", address)
    assert ran.code == 2
    assert f"Ray at {address} cannot be reached: connection refused" in ran.err
    assert "ray start --head" in ran.err
    assert not (folder / "out.jsonl").exists()
