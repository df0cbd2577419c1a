import os
import subprocess
import sys
from pathlib import Path

import pytest

from structgen.schemas import Hero
from structgen.testing import noise
from tests.support.serving import client_of, metrics

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance"


@pytest.mark.heavy
def test_schemathesis_finds_no_fault(tmp_path):
    with client_of(noise(), {"Hero": Hero}, "key", output_tokens=120) as client:
        command = [
            *(Path(sys.executable).with_name("schemathesis"), "run"),
            *(str(client.base_url.join("/openapi.json")), "--header", "Authorization: Bearer key"),
            *("--checks", f"{CHECKS},response_schema_conformance,ignored_auth"),
            *("--seed", "1", "--max-examples", os.environ.get("EXAMPLES", "40")),
        ]
        ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=900)
        client.headers["Authorization"] = "Bearer key"
        counted = metrics(client)

    assert ran.returncode == 0, ran.stdout + ran.stderr
    for route in (
        "/v1/extract",
        "/v1/chat/completions",
        "/v1/responses",
    ):  # it got past the validation
        assert counted[f'structgen_requests_total{{route="{route}",status="200"}}'] >= 10
