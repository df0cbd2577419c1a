"""`structgen tune`: labelled rows in, a model's folder and a report on it out."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from structgen import engines
from structgen.cli.display.messages import console, prints_to_stderr, say
from structgen.cli.display.progress import loading, stages
from structgen.cli.options.groups import stated
from structgen.cli.options.inputs import InputOptions
from structgen.cli.options.model import PATIENCE
from structgen.cli.options.sections import section
from structgen.cli.options.task import SCHEMA_HELP, Instructions, named_schema
from structgen.documents.reading import Inputs
from structgen.errors import OptionError
from structgen.jobs import output
from structgen.tuning.kept_answers import kept_beside

_teaching = section("Without labels")


@dataclass(frozen=True)
class TeacherOptions:
    """Which texts a large model labels for the student."""

    unlabelled: Annotated[
        list[str] | None,
        _teaching(metavar="INPUT", help="A file, folder or glob of texts to label. Repeatable."),
    ] = None
    teacher: Annotated[
        str | None, _teaching(metavar="MODEL", help="The model that labels them.")
    ] = None
    base_url: Annotated[
        str | None, _teaching(metavar="URL", help="The teacher's OpenAI-compatible server.")
    ] = None
    text_field: Annotated[
        str | None, _teaching(metavar="NAME", help="INPUT's column of texts.  [default: text]")
    ] = None

    def __post_init__(self) -> None:
        if self.unlabelled and self.teacher is None:
            raise OptionError("--unlabelled needs a model to label its texts. Add --teacher MODEL.")
        if not self.unlabelled and (given := list(stated(self, "unlabelled"))):
            raise OptionError(
                f"--{given[0].replace('_', '-')} is for texts that a teacher labels. Add "
                "--unlabelled INPUT, or leave it out."
            )

    def documents(self, folder: str) -> Inputs | None:
        if not self.unlabelled:
            return None
        source = InputOptions(self.unlabelled, text_field=self.text_field)
        return source.open(exclude=[str(kept_beside(folder))])

    def model(self) -> str | engines.Engine | None:
        """A local teacher is only named, so that it is not loaded if its answers are kept."""
        if self.base_url is None:
            return self.teacher
        with loading(f"{self.teacher}"):
            return engines.load(self.teacher, base_url=self.base_url, patience=PATIENCE)


def tune(
    paths: Annotated[
        list[str] | None,
        Argument(metavar="LABELLED", help="Files of labelled rows, as for `eval`."),
    ] = None,
    *,
    schema_name: Annotated[str, Option("--schema", "-s", metavar="NAME", help=SCHEMA_HELP)],
    folder: Annotated[
        str, Option("--output", "-o", metavar="FOLDER", help="Where the model goes.")
    ],
    student: Annotated[
        Literal["auto", "encoder", "lora", "examples"], Option(help="The kind of model to make.")
    ] = "auto",
    base: Annotated[
        str | None,
        Option("--model", "-m", metavar="BASE", help="What to start from.  [default: by student]"),
    ] = None,
    instructions: Instructions = None,
    minutes: Annotated[float, Option(metavar="N", help="The time that it may take.")] = 10,
    seed: Annotated[int, Option(metavar="N", help="Makes a run repeatable.")] = 0,
    device: Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda, cuda:N or mps.")] = "auto",
    resume: Annotated[
        bool, Option("--resume", help="Go on with the run that was writing FOLDER.")
    ] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a tuned FOLDER.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print the report as JSON.")] = False,
    teaching: TeacherOptions,
) -> None:
    """Train a small, fast model on labelled rows.

    It is measured and calibrated on rows that are kept aside. The folder then serves as --model
    for extract, eval and serve.
    """
    if not (paths or teaching.unlabelled):
        raise OptionError(
            "There is nothing to learn from. Name a file of labelled rows, or give "
            "--unlabelled INPUT --teacher MODEL."
        )
    with prints_to_stderr():
        from structgen.tuning import run

        schema, documents = named_schema(schema_name), teaching.documents(folder)
        teacher = teaching.model()
        try:
            with stages() as on_progress:
                report = run.tune(
                    schema,
                    [Path(path) for path in paths] if paths else None,
                    output=folder,
                    student=student,
                    model=base,
                    minutes=minutes,
                    seed=seed,
                    device=device,
                    instructions=instructions,
                    resume=resume,
                    overwrite=overwrite,
                    unlabelled=documents,
                    teacher=teacher,
                    on_progress=on_progress,
                )
        except KeyboardInterrupt:
            instead = " in place of --overwrite" if overwrite else ""
            say(f"Interrupted. Run the same command with --resume{instead} to go on.")
            raise
    if as_json:
        text = json.dumps(report.to_dict(), ensure_ascii=False, indent=2) + "\n"
    else:
        from structgen.cli.display.tuning import show_tuning

        screen = console(stderr=False)
        with screen.capture() as captured:
            show_tuning(report, folder, screen)
        text = captured.get()
    with output.sending(output.STDOUT, overwrite=False) as send:
        send(text.encode(errors="backslashreplace"))
