"""Starting and joining Ray, mostly through the command as a process of its own."""

import json
import os
import socket
import subprocess
import sys

import psutil
import pytest

from structgen.cli.app import run
from structgen.ray.internals import kept_to_this_machine

pytestmark = pytest.mark.heavy

SCHEMA_FILE = """
from pydantic import BaseModel, Field, field_validator

print("Loading my schemas.")

class Person(BaseModel):
    name: str = Field(max_length=8)
    adult: bool

    @field_validator("name")
    @classmethod
    def tidy(cls, name):
        print("Tidying.")
        return f"<{name}>"
"""
EXTRACT = ["extract", "rows.jsonl", "--schema", "people.py:Person", "--model", "tiny"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "people.py").write_text(SCHEMA_FILE)
    texts = ["Ada is 36.", None, "Grace, 85", "Linus"]
    (tmp_path / "rows.jsonl").write_text("\n".join(json.dumps({"text": each}) for each in texts))
    return tmp_path


def structgen(*arguments, **variables):
    command = [sys.executable, "-m", "structgen", *arguments]
    options = {"capture_output": True, "text": True, "timeout": 300}
    return subprocess.run(command, env=os.environ | variables, **options)


def test_a_private_ray_gives_the_records_of_a_plain_run(folder, capsys):
    from tests.support.models import saved, tiny_model

    saved(tiny_model(), folder / "tiny")
    assert run(EXTRACT) == 1
    plain = capsys.readouterr().out

    with socket.create_server(("127.0.0.1", 0)) as unnamed:
        address = f"127.0.0.1:{unnamed.getsockname()[1]}"
        ran = structgen(*EXTRACT, "--ray", "--ray-workers", "2", RAY_ADDRESS=address)
        unnamed.setblocking(False)
        with pytest.raises(BlockingIOError):
            unnamed.accept()

    assert (ran.returncode, ran.stdout) == (1, plain), ran.stderr
    assert [json.loads(line)["value"] is None for line in plain.splitlines()] == [0, 1, 0, 0]


def test_a_named_cluster_runs_the_job_in_the_commands_folder(cluster, folder):
    (folder / "tiny").mkdir()
    ran = structgen(*EXTRACT, "--ray", cluster)
    assert (ran.returncode, ran.stdout) == (2, "")
    assert ran.stderr.splitlines()[-1].startswith("Error: The folder tiny holds no config.json.")


def test_a_port_that_is_not_rays_is_refused(folder):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        address = f"127.0.0.1:{mute.getsockname()[1]}"
        waits = {"RAY_py_gcs_connect_timeout_s": "1", "RAY_gcs_rpc_server_connect_timeout_s": "1"}
        ran = structgen(*EXTRACT, "--ray", address, RAY_AUTH_MODE="disabled", **waits)
    assert (ran.returncode, ran.stdout) == (2, "")
    assert ran.stderr.splitlines()[-1].startswith(f"Error: Ray at {address} cannot be joined")
    assert "Use the address that `ray start --head` printed" in ran.stderr


def test_a_private_ray_listens_on_loopback_and_has_no_api_server(cluster):
    commands, hosts = [], set()
    for process in psutil.Process().children(recursive=True):
        try:
            commands.append(process.cmdline())
            hosts |= {c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"}
        except psutil.NoSuchProcess:
            continue
    programs = {os.path.basename(word) for command in commands for word in command[:3]}
    assert "raylet" in programs
    assert "dashboard.py" not in programs
    assert {host.removeprefix("::ffff:") for host in hosts} == {"127.0.0.1"}


def test_ray_is_left_as_it_was_and_an_unknown_ray_is_not_started(monkeypatch):
    from ray._private import node, ray_constants

    monkeypatch.setattr(ray_constants, "ENABLE_RAY_CLUSTER", True)
    start = node.Node.start_api_server
    with kept_to_this_machine():
        assert not ray_constants.ENABLE_RAY_CLUSTER
    assert (node.Node.start_api_server, ray_constants.ENABLE_RAY_CLUSTER) == (start, True)

    monkeypatch.delattr(node.Node, "start_api_server")
    with pytest.raises(AttributeError), kept_to_this_machine():
        pass
