from __future__ import annotations

import asyncio
import inspect
import pickle
import subprocess
import sys
from datetime import date
from pathlib import Path

import pytest
from pydantic import BaseModel

import structgen
from structgen.filters import PrefixFilter, SchemaFilter
from structgen.testing import scripted

ADA = '{"name": "Ada"}'


@structgen.extract(model=scripted([ADA]))
def defined_before_its_type(text: str) -> Person: ...


class Person(BaseModel):
    name: str


@structgen.extract
def person(text: str, *, language: str = "en") -> Person:
    """Name the person."""


def test_it_still_looks_like_the_function():
    assert (person.__name__, person.__doc__) == ("person", "Name the person.")
    assert inspect.signature(person) == inspect.signature(person.__wrapped__)
    assert not inspect.iscoroutinefunction(person)
    assert pickle.loads(pickle.dumps(person)) is person
    assert structgen.extract(person.__wrapped__).filters == (
        SchemaFilter(Person),
        PrefixFilter(["{", " {"]),
    )


def test_the_docstring_instructs_and_the_argument_is_the_document():
    engine, requests = scripted([ADA]), []
    submit = engine.submit
    engine.submit = lambda batch: requests.extend(batch) or submit(batch)

    @structgen.extract(model=engine, instructions="Be exact.")
    def find(text: str) -> Person:
        """Name the {person}."""
        raise AssertionError("the body must not run")

    assert find("Ada wrote.") == find(text="Ada wrote.") == Person(name="Ada")
    system, user = requests[0].prompt
    assert "Name the {person}.\nBe exact." in system["content"]
    assert user["content"] == "Ada wrote."
    assert [result.status for result in find.map(["a", None])] == ["ok", "failed"]
    assert list(find.stream("a"))[-1] == {"name": "Ada"}


def test_several_parameters_become_labelled_lines():
    @structgen.extract(model=scripted([ADA]))
    def find(text: str, sent: date, tags: tuple[str, ...] = ("é",)) -> Person: ...

    day = date(2024, 2, 29)
    assert find.run("Hi", day).document.text == 'text: Hi\nsent: 2024-02-29\ntags: ["é"]'
    assert [r.document.text[:7] for r in find.map(["a", "b"], [day] * 2)] == ["text: a", "text: b"]
    with pytest.raises(TypeError, match="sent"):
        find("Hi")


def test_in_the_second_form_the_body_builds_the_text():
    @structgen.extract(Person, model=scripted([ADA]))
    def named(name: str) -> str:
        return f"About {name}:"

    assert named("Ada") == Person(name="Ada")
    assert named.run("Ada").document.text == "About Ada:"
    assert inspect.signature(named).return_annotation is Person


def test_async_functions_are_awaited():
    @structgen.extract(model=scripted([ADA]))
    async def find(text: str) -> Person: ...

    @structgen.extract(Person, model=scripted([ADA]))
    async def named(name: str) -> str:
        await asyncio.sleep(0)
        return f"About {name}:"

    async def main():
        assert await find("a") == await named("a") == Person(name="Ada")
        assert [r.document.text async for r in named.map(["a", "b"])] == ["About a:", "About b:"]
        assert [value async for value in find.stream("a")][-1] == {"name": "Ada"}

    assert inspect.iscoroutinefunction(find)
    asyncio.run(main())


def test_methods_of_every_kind():
    engine = scripted([ADA])

    class Reader:
        greeting = "Hello"

        @structgen.extract(model=engine)
        def plain(self, text: str) -> Person: ...

        @structgen.extract(Person, model=engine)
        def built(self, name: str) -> str:
            return f"{self.greeting}, {name}"

        @classmethod
        @structgen.extract(model=engine)
        def of_class(cls, text: str) -> Person: ...

        @staticmethod
        @structgen.extract(model=engine)
        def static(text: str) -> Person: ...

    reader = Reader()
    assert reader.plain.run("a").document.text == Reader.plain.run(reader, "a").document.text == "a"
    assert [r.document.text for r in reader.built.map(["Ada"])] == ["Hello, Ada"]
    assert Reader.of_class("a") == reader.static("a") == Person(name="Ada")
    assert list(inspect.signature(reader.plain).parameters) == ["text"]


def test_return_types_may_be_local_or_defined_later():
    class Local(BaseModel):
        name: str

    @structgen.extract(model=scripted([f"[{ADA}]"]))
    def find(text: str) -> list[Local]: ...

    assert find("a") == [Local(name="Ada")]
    assert defined_before_its_type("a") == Person(name="Ada")


def test_a_missing_or_impossible_return_type_is_refused_where_it_is_written():
    def untyped(text): ...
    def impossible(text: str) -> type[int]: ...

    with pytest.raises(structgen.SchemaError, match="untyped has no return type"):
        structgen.extract(untyped)
    with pytest.raises(structgen.SchemaError, match="JSON cannot hold"):
        structgen.extract(impossible)


TYPED = """
from typing import assert_type
import structgen
from structgen.schemas import Hero

@structgen.extract(Hero)
def named(name: str, year: int = 0) -> str:
    return name

@structgen.extract(Hero, max_tokens=9)
async def later(name: str) -> str:
    return name

@structgen.extract
def hero(text: str) -> Hero:
    raise NotImplementedError

@structgen.extract(allow_missing=True)
def perhaps(text: str) -> Hero:
    raise NotImplementedError

@structgen.extract(Hero, allow_missing=True)
async def perhaps_later(name: str) -> str:
    return name

class Reader:
    @structgen.extract(max_tokens=9)
    def heroes(self, text: str) -> list[Hero]:
        raise NotImplementedError

async def main() -> None:
    assert_type(named("a", year=1), Hero)
    assert_type(await later("a"), Hero)
    assert_type(hero.run("a"), structgen.Result[Hero])
    assert_type(Reader().heroes("a"), list[Hero])
    assert_type(next(structgen.Extractor(Hero).map(["a"])).value, Hero | None)
    assert_type(perhaps("a"), Hero | None)
    assert_type(await perhaps_later("a"), Hero | None)
    assert_type(structgen.Extractor(Hero, locale="de")("a"), Hero)
    assert_type(structgen.Extractor(Hero, allow_missing=True)("a"), Hero | None)
    named(1)  # type: ignore[arg-type]
"""


@pytest.mark.heavy
def test_a_strict_type_checker_sees_the_types(tmp_path):
    (tmp_path / "user.py").write_text(TYPED)
    command = [sys.executable, "-m", "mypy", "--strict", tmp_path / "user.py"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert done.returncode == 0, done.stdout


def test_map_needs_iterables_of_one_length():
    @structgen.extract(model=scripted([ADA]))
    def greeted(first: str, second: str) -> Person: ...

    with pytest.raises(structgen.InputError, match="no texts"):
        greeted.map()
    results = greeted.map(["a"], ["b", "c"])
    assert next(results).status == "ok"
    with pytest.raises(structgen.InputError, match="ends after 1"):
        next(results)


@pytest.mark.parametrize("wrap", [staticmethod, classmethod])
def test_above_another_decorator_it_is_refused_at_once(wrap):
    def named(text: str) -> Person: ...

    with pytest.raises(structgen.SchemaError, match="directly above the def"):
        structgen.extract(wrap(named))
