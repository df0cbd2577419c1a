"""`structgen extract`: documents in, values or records out."""

import os
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import Annotated, Any

from typer import Option

from structgen.batching.stalling import Stalling
from structgen.cli import exits
from structgen.cli.display.changes import tell_of_changes, tell_of_rewritten
from structgen.cli.display.messages import console, count, prints_to_stderr, say
from structgen.cli.display.progress import tracking, working
from structgen.cli.display.summary import Summary
from structgen.cli.options.groups import stated
from structgen.cli.options.inputs import InputOptions
from structgen.cli.options.model import ModelOptions
from structgen.cli.options.ray import RayOptions
from structgen.cli.options.ray import results as results_on_ray
from structgen.cli.options.task import TaskOptions
from structgen.documents import Document
from structgen.documents.io.files import STDIN
from structgen.documents.writers import FORMATS, Layout
from structgen.documents.writers.columns import Table
from structgen.errors import OptionError, Unavailable
from structgen.extraction.assessing import unsure_below
from structgen.extraction.result import Result
from structgen.jobs import output
from structgen.jobs.destination import Destination
from structgen.jobs.digests import of_file
from structgen.jobs.identity import Description
from structgen.jobs.opening import open_destination
from structgen.jobs.updating import Update


@dataclass(frozen=True)
class OutputOptions:
    path: Annotated[
        str,
        Option("--output", "-o", metavar="FILE", help="[default: stdout]", show_default=False),
    ] = output.STDOUT
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing FILE.")] = False
    resume: Annotated[
        bool, Option("--resume", help="Go on with the job that was writing FILE.")
    ] = False
    update: Annotated[
        bool, Option("--update", help="Keep FILE's records, and extract what is new or changed.")
    ] = False
    retry_failed: Annotated[
        bool, Option("--retry-failed", help="Keep FILE's records, and run the failed ones again.")
    ] = False
    drop_gone: Annotated[
        bool, Option("--drop-gone", help="With --update: remove records whose documents are gone.")
    ] = False
    format: Annotated[
        str | None, Option(metavar="|".join(FORMATS), help="[default: by FILE's extension]")
    ] = None
    min_confidence: Annotated[
        float | None, Option(metavar="X", help="Mark results less sure than X (0 to 1) for review.")
    ] = None
    explain: Annotated[bool, Option("--explain", help="Show each field's evidence.")] = False

    def __post_init__(self) -> None:
        if self.min_confidence is not None and not 0 <= self.min_confidence <= 1:
            raise OptionError(
                f"--min-confidence is {self.min_confidence:g}; use 0 to 1, as in 0.8."
            )
        if self.drop_gone and not self.update:
            raise OptionError("--drop-gone works with --update only. Add --update.")

    @property
    def updating(self) -> Update | None:
        asked = Update(self.update, self.retry_failed, self.drop_gone)
        return asked if self.update or self.retry_failed else None


def extract(
    task: TaskOptions, source: InputOptions, to: OutputOptions, model: ModelOptions, ray: RayOptions
) -> int:
    """Extract a value from each document.

    One plain document prints its value as JSON; anything else prints one record a line, in input
    order. Exits with 1 if a result is truncated or failed, and with 2 if nothing could run.
    """
    task = task.for_model(model)
    chosen = output.choose_format(to.format, to.path, FORMATS)
    if chosen is not None and (require := FORMATS[chosen].require):
        require()
    output.check_destination(to.path, [*(source.paths or [STDIN]), *task.files], overwrite=True)
    screen = _explainer() if to.explain else None
    opening = open_destination(
        to.path, chosen, overwrite=to.overwrite, resume=to.resume, update=to.updating
    )
    with opening as destination, _offering_to_resume(destination), prints_to_stderr():
        task.check(model)
        with working("Reading the input"):
            inputs = source.open(exclude=destination.own_files)
        for path in destination.files or [to.path]:
            output.check_destination(path, inputs.files, overwrite=True)

        bare = inputs.is_one_document and chosen in (None, "json")
        reviewed = to.min_confidence is not None or task.precision is not None
        layout = Layout(
            "value" if bare else chosen or "jsonl", Table(task.schema.shape, reviewed=reviewed)
        )
        job = describe(task, source, model, inputs.files, chosen or "jsonl", to.min_confidence)
        read_with = stated(source, "paths")
        with working("Checking the input"):
            documents, tally, digests, changes = destination.start(layout, job, iter(inputs))
        rewritten_early, earlier = set(inputs.rewritten()), tally.count
        if changes is not None:
            tell_of_changes(changes, to.path, to.drop_gone)
        elif earlier:
            say(f"{to.path} has {count(earlier, 'record')} already.")
        total = inputs.count() if changes is None else earlier + changes.new + changes.retried

        running = _results(task, model, ray, documents, inputs.may_stall and changes is None)
        is_mixed = bool(changes and changes.kept and changes.other_settings)
        to_try = _options_to_try(task, model)
        summary = Summary(to.min_confidence, task.precision, tally, to_try, is_mixed)
        prints = to.path == output.STDOUT or to.explain
        with (
            closing(running),
            tracking(running, total, before=earlier, prints=prints) as results,
        ):
            for result in results:
                if to.min_confidence is not None:
                    result = unsure_below(result, to.min_confidence)
                record = result.to_record()
                if reviewed:
                    record["needs_review"] = summary.needs_review(result)
                if read_with:
                    record["read_with"] = read_with
                destination.write(record, result.document)
                summary.add(result)
                if screen is not None:
                    screen(result)
        with working(f"Writing {to.path}"):
            destination.finish()
    if inputs.is_one_document and not earlier:
        summary.tell_of_one()
    else:
        summary.tell_of_many()
    # A file that was only touched still has its digest.
    rewritten = [
        path
        for path in inputs.rewritten()
        if path in rewritten_early or of_file(path) != digests.get(path)
    ]
    if rewritten:
        tell_of_rewritten(rewritten, can_update=bool(digests))
    return exits.INCOMPLETE if rewritten else summary.exit_code


def describe(
    task: TaskOptions,
    source: InputOptions,
    model: ModelOptions,
    files: Sequence[str] = (),
    output_format: str = "jsonl",
    min_confidence: float | None = None,
) -> Description:
    return Description(
        schema=task.schema.without_gaps,
        examples=task.example_rows,
        model=model.model_name,
        files=files,
        options=stated(task, "schema_name", "examples") | stated(source, "paths"),
        engine_options=stated(model, "model_name"),
        output_options={"format": output_format, "min_confidence": min_confidence},
    )


def _options_to_try(task: TaskOptions, model: ModelOptions) -> set[str]:
    """Those that can settle a doubt, and that this run takes and does not have."""
    takes_locale = model.tuned is None or model.tuned.takes_locale
    lacking = {
        "--allow-missing": not task.allow_missing,
        "--locale": takes_locale and not task.locale,
    }
    return {option for option, is_lacking in lacking.items() if is_lacking}


@contextmanager
def _offering_to_resume(destination: Destination) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        if destination.can_resume:
            say(f"Interrupted. Run the same command with {destination.go_on_with} to go on.")
        raise
    except Unavailable as error:
        if not destination.can_resume:
            raise
        go_on = f"The records so far are kept, and {destination.go_on_with} goes on from there."
        raise Unavailable(f"{error} {go_on}") from None


def _results(
    task: TaskOptions,
    model: ModelOptions,
    ray: RayOptions,
    documents: Iterator[Document],
    may_stall: bool,
) -> Generator[Result[Any], None, None]:
    """Loads the model now, unless Ray's workers do, or there is no document left."""
    first = list(islice(documents, 1))
    if not first:
        none: list[Result[Any]] = []
        return (result for result in none)
    if ray.enabled:
        return results_on_ray(task, model, ray, chain(first, documents))
    if any(page.is_recognised for page in first[0].printed):
        # The model's threads will share the cores with the recogniser, so idle ones must not spin.
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    extractor, remaining = task.load(model), chain(first, documents)
    return extractor.map(Stalling(remaining) if may_stall else remaining)


def _explainer() -> Callable[[Result[Any]], None]:
    from structgen.cli.display.explain import explain

    screen = console(stderr=not sys.stdout.isatty())
    screen.file = screen.file  # pins the stream, because stdout is about to be redirected
    return lambda result: explain(result, screen)
