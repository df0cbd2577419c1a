import json

from structgen.schemas import Hero


def test_without_a_name_it_lists_the_built_ins(cli):
    names = [line.split()[0] for line in cli("schema").out.splitlines()]
    assert {"Contact", "Event", "Hero", "Invoice"} <= set(names)
    assert [cli("schema", name).code for name in names] == [0] * len(names)


def test_json_is_the_schema_alone(cli):
    printed = json.loads(cli("schema", "Hero", "--json").out)
    assert list(printed["properties"]) == list(Hero.model_fields)


def test_it_shows_the_prompt_without_a_model(cli, folder):
    (folder / "worked.jsonl").write_text('{"text": "Bo, 4", "expected": {"age": 4, "name": "Bo"}}')
    options = ("--instructions", "Be [bold]brief.", "--examples", "worked.jsonl")
    ran = cli("schema", "person.json", *options)
    assert (ran.code, ran.loads) == (0, [])
    assert '"title": "Person"' in ran.out
    assert "[system]\nBe [bold]brief." in ran.out
    assert '[user]\nBo, 4\n\n[assistant]\n{"name": "Bo", "age": 4}' in ran.out
