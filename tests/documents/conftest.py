import subprocess

import pytest


@pytest.fixture(scope="session")
def libreoffice(tmp_path_factory):
    """Converts a file into the current folder. All share one profile, which is slow to make."""
    profile = f"-env:UserInstallation={tmp_path_factory.mktemp('profile').as_uri()}"

    def convert(source, target, *options):
        command = ["soffice", profile, "--headless", *options, "--convert-to", target, source]
        subprocess.run(command, check=True, capture_output=True, timeout=300)

    return convert
