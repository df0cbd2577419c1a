"""`tune` from end to end, on a tiny encoder."""

import json
import os
import shutil
import time
import weakref
from types import SimpleNamespace

import pytest
from filelock import FileLock

from structgen import Extractor, tune
from structgen.engines import tuned
from structgen.errors import InputError, ModelError, OptionError, SchemaError
from structgen.extraction.encoder import storing
from structgen.extraction.tuned import MANIFEST, WORK_FOLDER
from structgen.testing import scripted
from tests.support.encoders import Debt, count_steps_as_seconds, debts, write_rows
from tests.support.models import saved, tiny_model

ROWS = debts(20)
WEIGHTS = "encoder.safetensors"
BRIEFLY = 0.25  # minutes, which plan for a few steps


@pytest.fixture(scope="module")
def language_model(tmp_path_factory):
    return saved(tiny_model(), tmp_path_factory.mktemp("language_model"))


@pytest.fixture(scope="module", autouse=True)
def _tiny_machine(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        count_steps_as_seconds(patch)
        # Most tests have no use for the untuned model, and this folder holds none.
        patch.setenv("STRUCTGEN_MODEL", str(tmp_path_factory.mktemp("no_model")))
        yield


@pytest.fixture
def out(tmp_path):
    return tmp_path / "model"


@pytest.fixture
def run(bert, out):
    usual = {"output": out, "model": bert, "minutes": BRIEFLY}
    return lambda rows=ROWS, **options: tune(Debt, rows, **usual | options)


@pytest.fixture(scope="module")
def unbroken(bert, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    report = tune(Debt, ROWS, output=folder, model=bert, minutes=BRIEFLY)
    return SimpleNamespace(folder=folder, report=report, weights=(folder / WEIGHTS).read_bytes())


def kill_at(stage, share=0.0):
    def on_progress(doing, done):
        if doing.startswith(stage) and done >= share:
            raise KeyboardInterrupt

    return on_progress


def killed(run, stage="Measuring", share=0.0, **options):
    with pytest.raises(KeyboardInterrupt):
        run(on_progress=kill_at(stage, share), **options)


def test_tune_then_extract_and_eval(cli, folder, bert, language_model, monkeypatch):
    monkeypatch.setenv("STRUCTGEN_MODEL", str(language_model))
    rows = debts(60)
    write_rows(folder / "train.jsonl", rows[:50])
    write_rows(folder / "test.jsonl", rows[50:])
    (folder / "debt.json").write_text(json.dumps(Debt.model_json_schema()))
    options = "-s", "debt.json", "-o", "model", "-m", bert, "--minutes", 2.5, "--json"

    trained = cli("tune", "train.jsonl", *options)
    extracted = cli("extract", "test.jsonl", "--model", "model", "--precision", 0.7)
    evaluated = cli("eval", "test.jsonl", "--model", "model", "--json")

    assert (trained.code, extracted.code, evaluated.code) == (0, 0, 0), trained.err
    report = json.loads(trained.out)
    assert (report["student"], report["rows"], report["helps"]) == ("encoder", 50, True)
    assert report["f1"] > 0.9 > 0.5 > report["untuned"]["f1"]
    assert [record["value"] for record in extracted.records] == [value for _, value in rows[50:]]
    assert not any(record["needs_review"] for record in extracted.records)
    assert json.loads(evaluated.out)["f1"] == 1


def test_the_folder_holds_data_and_a_card_but_no_text_or_path(unbroken, bert):
    files = {file.name: file.read_bytes() for file in unbroken.folder.iterdir()}
    private = [*(text for text, _ in ROWS), str(bert.parent), os.getcwd()]

    assert [name for name in files if not name.endswith((".json", ".safetensors"))] == ["README.md"]
    assert [name for name in files if any(each.encode() in files[name] for each in private)] == []
    assert not unbroken.report.holds_texts


def test_an_untuned_model_that_does_not_load_is_noted(unbroken):
    assert unbroken.report.untuned is None
    assert unbroken.report.notes[-1].startswith("The untuned model could not be measured.")


def test_no_encoder_is_in_memory_beside_the_untuned_model(run, monkeypatch):
    loaded, alive, load = weakref.WeakSet(), [], storing.load

    def loading(*arguments):
        loaded.add(network := load(*arguments))
        alive.append(len(loaded))
        return network

    def untuned(*_, **__):
        alive.append(len(loaded))
        raise ModelError("There is none.")

    monkeypatch.setattr(storing, "load", loading)
    monkeypatch.setattr("structgen.tuning.steps.load", untuned)
    run()
    assert alive[0] > alive[-1] == 0


def test_a_seed_gives_the_same_model(unbroken, run, out):
    assert run().f1 == unbroken.report.f1
    assert (out / WEIGHTS).read_bytes() == unbroken.weights
    run(seed=1, overwrite=True)
    assert (out / WEIGHTS).read_bytes() != unbroken.weights


@pytest.mark.parametrize(
    ("stage", "share"),
    [("Training the encoder", 0.6), ("Training the final", 0), ("Measuring the untuned", 0)],
)
def test_a_killed_run_goes_on_to_the_same_model(stage, share, unbroken, run, out, monkeypatch):
    monkeypatch.setattr("structgen.tuning.descent._SECONDS_BETWEEN_CHECKPOINTS", 0)
    killed(run, stage, share)
    with pytest.raises(ModelError, match=r"not finished.*--resume"):
        Extractor(Debt, model=out)
    with pytest.raises(OptionError, match=r"unfinished run.*--resume"):
        run()
    seen = []

    report = run(resume=True, on_progress=lambda *told: seen.append(told))

    assert (out / WEIGHTS).read_bytes() == unbroken.weights
    assert report.f1 == unbroken.report.f1
    assert not (out / WORK_FOLDER).exists()
    assert not [
        done for doing, done in seen if doing == "Training the encoder student" and 0 < done < 0.6
    ]


def test_a_run_goes_on_only_with_the_same_labels_and_options(run, out):
    killed(run)
    corrected = [(ROWS[0][0], ROWS[0][1] | {"total": 1}), *ROWS[1:]]

    with pytest.raises(OptionError, match="differs in its labels"):
        run(corrected, resume=True)
    with pytest.raises(OptionError, match="differs in its seed"):
        run(seed=1, resume=True)
    assert run(corrected, overwrite=True).rows == 20


def test_a_slow_machine_is_hurried_and_says_so(run, monkeypatch):
    real, lag, steps = time.monotonic, [0], []
    monkeypatch.setattr(time, "monotonic", lambda: real() + lag[0])

    def on_progress(doing, share):
        if doing == "Training the encoder student" and share:
            steps.append(share)
            lag[0] += 20

    report = run(minutes=2, on_progress=on_progress)

    assert len(steps) < 10
    assert steps[-1] == 1
    assert any("training was cut short" in note for note in report.notes)


def test_overwrite_replaces_the_model_and_keeps_the_users_files(unbroken, run, out):
    shutil.copytree(unbroken.folder, out)
    (out / "notes.txt").write_text("mine")
    (out / "adapter.safetensors").touch()
    (out / "contents.json").write_text('["adapter.safetensors", "../outside.txt"]')
    (outside := out.parent / "outside.txt").touch()
    before = Extractor(Debt, model=out).run(ROWS[0][0])
    with pytest.raises(OptionError, match=r"finished model.*--overwrite"):
        run()

    run(seed=1, overwrite=True)

    assert set(os.listdir(out)) == {*os.listdir(unbroken.folder), "notes.txt"}
    assert outside.exists()
    assert Extractor(Debt, model=out).run(ROWS[0][0]).fields != before.fields


def test_a_model_outlives_a_failed_attempt_to_replace_it(unbroken, run, out):
    shutil.copytree(unbroken.folder, out)
    (out / WORK_FOLDER).mkdir()  # as after a kill at the very start
    with pytest.raises(OptionError, match="finished model"):
        run()
    killed(run, seed=1, overwrite=True)
    assert (out / WEIGHTS).read_bytes() == unbroken.weights
    assert Extractor(Debt, model=out).run(ROWS[0][0]).status == "ok"


@pytest.mark.parametrize("overwrite", [False, True])
def test_other_folders_and_files_are_left_alone(overwrite, run, out):
    out.mkdir()
    (file := out / "thesis.txt").write_text("mine")
    for output in (out, file):
        with pytest.raises(OptionError, match="is no tuned folder"):
            run(output=output, overwrite=overwrite)
    with pytest.raises(OptionError, match="cannot be written"):
        run(output=file / "model")
    assert (os.listdir(out), file.read_text()) == (["thesis.txt"], "mine")


def test_two_runs_do_not_share_a_folder(run, out):
    (work := out / WORK_FOLDER).mkdir(parents=True)
    (work / "theirs").touch()
    with FileLock(work / "lock"), pytest.raises(OptionError, match="Another run is tuning"):
        run(overwrite=True)
    assert (work / "theirs").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"student": "bert"}, "student is 'bert'; use one of auto, encoder"),
        ({"minutes": 0}, "minutes is 0"),
        ({"minutes": float("nan")}, "minutes is nan"),
        ({"minutes": "5"}, "minutes is '5'"),
        ({"seed": -1}, "seed is -1"),
        ({"seed": 1.5}, "seed is 1.5"),
        ({"device": "gpu"}, "device is 'gpu'"),
        ({"instructions": ["a"]}, "instructions is"),
        ({"model": 7}, "model is a int"),
        ({"resume": True, "overwrite": True}, "Give one of them"),
        ({"teacher": "big"}, "Give both, or neither"),
        ({"unlabelled": ["a"]}, "Give both, or neither"),
        ({"student": "lora"}, "The lora student starts from a language model"),
        ({"student": "encoder", "model": "a/b/c.gguf"}, "starts from a text encoder"),
    ],
)
def test_bad_options_are_refused_and_leave_nothing(options, message, run, out):
    with pytest.raises(OptionError, match=message):
        run(**options)
    assert not out.exists()


def test_the_device_that_is_named_is_used_though_there_is_a_gpu(run, monkeypatch):
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: True)
    assert run(device="cpu").device == "cpu"
    with pytest.raises(ModelError, match="sees no device 'cuda:99'"):
        run(device="cuda:99", overwrite=True)


def test_lack_of_memory_names_a_way_out(run, monkeypatch):
    def exhausted(*arguments):
        raise RuntimeError("DefaultCPUAllocator: can't allocate memory")

    monkeypatch.setattr("structgen.tuning.students.encoder.student.batch_loss", exhausted)
    with pytest.raises(ModelError, match=r"ran out of memory on .* smaller model"):
        run()


def test_a_folder_that_lost_its_calibration_is_refused(unbroken, out):
    (shutil.copytree(unbroken.folder, out) / "calibration.json").unlink()
    with pytest.raises(ModelError, match=r"calibration\.json cannot be read.*Copy the folder"):
        Extractor(Debt, model=out)


def test_a_tuned_folder_is_no_base(unbroken, run):
    with pytest.raises(OptionError, match="is tuned already"):
        run(model=unbroken.folder)


def test_the_encoder_names_the_fields_that_it_cannot_express(bert, out):
    with pytest.raises(SchemaError, match=r"the value is a map with free keys.*lora"):
        tune(dict[str, int], [("a", {})], output=out, student="encoder", model=bert)
    with pytest.raises(OptionError, match=r"No student can be tried.*free keys"):
        tune(dict[str, int], [("a", {})], output=out, model=bert)


def test_a_run_that_fails_at_once_does_not_block_the_corrected_one(run, out, bert, tmp_path):
    broken = shutil.copytree(bert, tmp_path / "broken")
    (broken / "model.safetensors").write_text("torn")

    with pytest.raises(ModelError, match="was not found"):
        run(model=tmp_path / "no" / "such" / "base")
    with pytest.raises(ModelError, match="cannot be loaded as a text encoder"):
        run(model=broken)
    with pytest.raises(InputError, match="needs 4 labelled rows"):
        run(ROWS[:3])

    assert not out.exists()
    assert run(ROWS[:4]).rows == 4


def test_rows_that_are_left_out_are_noted(run):
    (text, label), misfit = ROWS[0], ("Bo owes 3.", {"payer": "Ada", "total": 3})
    report = run([*ROWS, misfit, (f" {text}\n", label), (text, label | {"total": 1})])

    notes = "\n".join(report.notes)
    assert report.rows == 20
    assert "Left out 1 row that did not fit the schema." in notes
    assert "Left out 1 row whose text came before. " in notes
    assert "Left out 1 row whose text came before with another label." in notes


def test_rows_of_which_most_do_not_fit_are_refused(run):
    with pytest.raises(InputError, match="3 of 5 labelled rows do not fit"):
        run([*ROWS[:2], *((text, {}) for text, _ in ROWS[2:5])])


def test_a_teacher_is_paid_once_and_the_figures_are_agreement_with_it(run, out):
    texts = [text for text, _ in ROWS]

    first = run(None, unlabelled=texts, teacher=scripted([json.dumps(v) for _, v in ROWS]))
    again = run(None, unlabelled=texts, teacher=scripted(["{}"]), overwrite=True)

    assert (first.rows, again.rows) == (20, 20)
    assert first.kept_aside_from_teacher == first.kept_aside > 0
    assert any(note.startswith("Reused 20 answers") for note in again.notes)
    assert out.with_name("model.taught.jsonl").exists()


def test_a_run_goes_on_with_the_answers_that_it_began_with(run, out):
    texts, answers = [text for text, _ in ROWS], [json.dumps(value) for _, value in ROWS]
    killed(run, rows=None, unlabelled=texts, teacher=scripted(answers))
    kept = out.with_name("model.taught.jsonl")
    before = kept.read_text()

    report = run(None, unlabelled=[*texts, "Bo owes 3."], teacher=scripted(answers), resume=True)

    assert report.rows == 20
    assert kept.read_text() == before
    assert any("1 text that had no answer when the run began" in note for note in report.notes)


def test_real_labels_judge_and_the_teacher_never_sees_those(run, monkeypatch):
    rows, prompts = debts(24), []
    teacher = scripted([json.dumps(value) for _, value in rows[12:]])
    submit = teacher.submit
    monkeypatch.setattr(teacher, "submit", lambda asked: prompts.extend(asked) or submit(asked))

    report = run(rows[:12], unlabelled=[text for text, _ in rows], teacher=teacher)

    assert len(prompts) == 12
    assert sum(text in str(prompts[0].prompt) for text, _ in rows[:12]) == 3
    assert (report.rows, report.kept_aside_from_teacher) == (24, 0)


def test_auto_takes_lora_for_a_schema_beyond_the_encoder(language_model, out):
    rows = [(f"row {n}", [True, False]) for n in range(5)]

    report = tune(tuple[bool, bool], rows, output=out, model=language_model, minutes=0.1)

    assert report.student == "lora"
    assert [base for base, _ in tuned._in_use if base.startswith(os.path.realpath(out))] == []
    assert "the value is a tuple" in report.notes[0]
    assert str(language_model.parent) not in (out / MANIFEST).read_text()
    assert Extractor(tuple[bool, bool], model=out).run("row 9").status == "ok"


@pytest.mark.heavy
def test_the_default_encoder_learns_in_a_few_steps(out):
    rows = debts(70)

    report = tune(Debt, rows[:50], output=out, minutes=2)

    results = Extractor(Debt, model=out).map(text for text, _ in rows[50:])
    assert (report.student, [result.data for result in results]) == (
        "encoder",
        [v for _, v in rows[50:]],
    )
    assert report.f1 > 0.9
