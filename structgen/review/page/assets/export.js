// The corrected and confirmed records as labelled rows, in input order.

function whyHeld({ obstacle, problems }) {
  if (obstacle === "invalid") {
    const more = problems.length > 1 ? ` and ${problems.length - 1} more` : "";
    return `Not exported until it fits the schema: see ${shortened(problems[0].pointer.slice(1), 80) || "the value"}${more}.`;
  }
  return obstacle === "no text"
    ? "Not exported: a labelled row needs its text. It is kept for when the page is written again with the source."
    : "Not exported: the text has changed since this was reviewed. Check it, and confirm it again.";
}

/** Downloads the file, and returns what to tell the reviewer. */
function exportRows(records, title) {
  const reviewed = records.filter((record) => record.correction);
  const byObstacle = Map.groupBy(reviewed, (record) => record.obstacle);
  const ready = byObstacle.get(null) ?? [];
  const held = reviewed.length - ready.length;
  let text = "Nothing to export yet. Correct or confirm a record first.";
  if (ready.length) {
    const name = `${title.replace(/^.*[\\/]|\.(jsonl?|ndjson)$/gi, "") || "review"}.labelled.jsonl`;
    download(
      name,
      ready.map((record) => `${record.toLabelledRow()}\n`),
    );
    text = `Exported ${counted(ready.length, "labelled row")}.`;
  }
  if (held) {
    const reasons = [...byObstacle]
      .filter(([why]) => why)
      .map(([why, group]) => `${why}: ${group.length}`);
    text = `${ready.length ? text : "Nothing was exported."} Left out ${counted(held, "record")} (${reasons.join(", ")}).`;
  }
  return { text, held };
}

function download(name, lines) {
  const href = URL.createObjectURL(new Blob(lines, { type: "application/x-ndjson" }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
