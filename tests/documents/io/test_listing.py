import os
from pathlib import Path

import pytest

import structgen
from structgen.documents.reading import Inputs, ReadOptions
from structgen.errors import InputError, OptionError


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(*names, content="Ada is 36."):
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)


def sources(*paths):
    return [each.source for each in structgen.read(*paths)]


def test_each_argument_in_turn_and_sorted_within():
    save("d/b.txt", "d/sub/z.md", "d/B.TXT", "d/a", "d/z.txt", "c.txt")
    assert sources("d", "c.txt") == ["d/B.TXT", "d/a", "d/b.txt", "d/sub/z.md", "d/z.txt", "c.txt"]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("d/*.txt", ["d/B.TXT", "d/a.txt"]),
        ("d/**/*.txt", ["d/B.TXT", "d/a.txt", "d/e [1]/f/g.txt"]),
        ("**/f", ["d/e [1]/f/g.txt"]),
        ("d/**", ["d/B.TXT", "d/a.txt", "d/c.md", "d/e [1]/f/g.txt"]),
        ("d/[ac].*", ["d/a.txt", "d/c.md"]),
        ("d/e [1]/*/*.txt", ["d/e [1]/f/g.txt"]),
        ("d/e [1]/f/g.txt", ["d/e [1]/f/g.txt"]),
        ("d/.*", ["d/.h.txt"]),
        ("~/d/c.md", ["./d/c.md"]),
    ],
)
def test_globs(pattern, expected, monkeypatch):
    monkeypatch.setenv("HOME", ".")
    save("d/a.txt", "d/B.TXT", "d/c.md", "d/e [1]/f/g.txt", "d/.h.txt", "d/~$a.txt")
    assert sources(pattern) == expected


def test_litter_is_left_out_aloud_and_can_be_named(caplog):
    save("d/a.txt", "d/.DS_Store", "d/.git/config", "d/~$a.docx", "d/Thumbs.db", "d/_SUCCESS")
    assert sources("d") == ["d/a.txt"]
    assert "d/.DS_Store, d/.git, d/Thumbs.db and 2 more" in caplog.text
    assert sources("d/.git", "d/.DS_Store") == ["d/.git/config", "d/.DS_Store"]


@pytest.mark.parametrize("argument", ["d", "d/*", "d/**/*.txt", "d/**"])
def test_links_are_followed_but_not_in_circles(argument, caplog):
    save("d/real/a.txt", "elsewhere/b.txt")
    for link, target in {"d/real/up": "..", "d/alias": "real", "d/out": "../elsewhere"}.items():
        os.symlink(target, link)
    assert sources(argument) == ["d/out/b.txt", "d/real/a.txt"]
    assert "d/alias, d/real/up" in caplog.text


def test_whatever_cannot_be_read_costs_one_document(monkeypatch):
    save("d/locked/a.txt", "d/z.txt")
    save("d/empty.txt", content="")
    save("d/numbers.csv", content="a,b\n1,2\n")
    Path("d/photo.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    os.mkfifo("d/pipe")
    os.symlink("gone", "d/link")
    scandir = os.scandir

    def guarded(path):
        if path == "d/locked":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", guarded)
    inputs = Inputs(["d"], ReadOptions())
    *bad, good = inputs
    words = ["is empty", "no such file", "permission", "--text-field", "a picture", "a pipe"]
    for document, expected in zip(bad, words, strict=True):
        assert document.error.startswith(document.source)
        assert expected in document.error
    assert (good.text, inputs.count()) == ("Ada is 36.", 7)
    assert inputs.files == ["d/empty.txt", "d/numbers.csv", "d/photo.png", "d/z.txt"]


def test_only_a_named_file_is_one_document():
    save("d/a.txt")
    found = [Inputs([each], ReadOptions()).is_one_document for each in ("d/a.txt", "d", "d/*")]
    assert found == [True, False, False]


@pytest.mark.parametrize("argument", ["d", "d/*"])
def test_an_excluded_file_is_known_under_any_name(argument, caplog):
    save("d/a.txt", "d/out.jsonl", "d/.state")
    exclude = [os.path.abspath("d/out.jsonl"), "d/.state", "d/not-yet"]
    assert Inputs([argument], ReadOptions(), exclude=exclude).files == ["d/a.txt"]
    assert caplog.messages == []


def test_nothing_to_read():
    save("d/.hidden", "e/a.csv", "e/b.csv", content="a,b\n1,2\n")
    for paths, words in (("d", "has no files"), ("e/*.pdf", "No file matches"), ([], "no input")):
        with pytest.raises(InputError, match=words):
            structgen.read(paths)
    with pytest.raises(OptionError, match=r"e/a\.csv .*No other input"):
        structgen.read("e")


def test_a_file_that_two_globs_find_is_read_once():
    save("d/a.txt", "d/B.TXT", "d/c.md")
    assert sources("d/*.txt", "d/*.TXT", "d") == ["d/B.TXT", "d/a.txt", "d/c.md"]
