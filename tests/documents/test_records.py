from pathlib import Path

import pytest

from structgen.documents.records import read_records
from structgen.errors import InputError

FROZEN = Path(__file__).parents[1] / "released" / "earlier" / "out.parquet.partial"


def test_records_of_version_1_open():
    first, _, failed, _ = read_records(FROZEN.read_bytes().splitlines(), "out")
    assert (first["id"], first["value"]) == ("000", {"name": "Ada", "age": -1})
    assert first["fields"]["/name"]["span"] == [14, 17]
    assert (failed["source"], failed["status"], failed["value"]) == ("rows.jsonl:3", "failed", None)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (b'{"format_version": 2}', "line 2 has format version 2.*Upgrade"),
        (b'{"format_version": true}', "no format version"),
        (b'{"id": 1}', "no format version"),
        (b'{"id": ', "not a whole record"),
    ],
)
def test_what_is_no_known_record_is_refused(line, words):
    with pytest.raises(InputError, match=words):
        list(read_records([b"\n", line], "out"))
