import pytest

import structgen


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Saves `content`, if there is any, and reads the file."""
    monkeypatch.chdir(tmp_path)

    def read(name, content=None, **options):
        if content is not None:
            data = content if isinstance(content, bytes) else content.encode()
            (tmp_path / name).write_bytes(data)
        return list(structgen.read(name, **options))

    return read


@pytest.fixture
def pairs(read):
    """The id and the text of each row, none of which may have an error."""

    def pairs(*arguments, **options):
        documents = read(*arguments, **options)
        assert [each.error for each in documents if each.error] == []
        return [(each.id, each.text) for each in documents]

    return pairs
