"""A converted model and a real llama-server. Run as a module, it fetches both ahead of time."""

import shutil
import subprocess
from contextlib import closing, contextmanager

from benchmarks.peers import HOME, install
from benchmarks.peers.server_process import ServerProcess
from tests.support.models import REAL_MODEL


def converted_model():
    return install.gguf(REAL_MODEL)


def server_program():
    """One that is here already, else conda-forge's, else one compiled from the source."""
    packaged = HOME / "conda" / "bin" / "llama-server"
    for found in (install.SERVER, packaged, shutil.which("llama-server")):
        if found and shutil.which(found):
            return found
    if not shutil.which("micromamba"):
        return install.llama_server()
    create = ["create", "--yes", "--quiet", "--prefix", HOME / "conda", "--channel", "conda-forge"]
    subprocess.run(["micromamba", *create, "llama.cpp=*=cpu*"], check=True)
    return packaged


@contextmanager
def llama_server(*arguments):
    """Its base URL."""
    arguments = ("--parallel", 2, "--ctx-size", 8192, *arguments)
    # Its threads wait for each other at every step, so several are far slower on busy cores.
    server = ServerProcess(server_program(), converted_model(), arguments, polite=True, threads=1)
    with closing(server):
        yield f"http://{server.address}/v1"


if __name__ == "__main__":
    server_program()
    converted_model()
