// The downloads, in input order: the reviewed records as labelled rows, or all of them as a table.

function whyHeld({ obstacle, problems, outlivesText }) {
  if (outlivesText)
    return "The text that this was extracted from is gone. The correction goes into tables, but is no label.";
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
  const byObstacle = Map.groupBy(reviewed, (it) => (it.isExported ? null : it.obstacle));
  const ready = byObstacle.get(null) ?? [];
  const held = reviewed.length - ready.length;
  let text = "Nothing to export yet. Correct or confirm a record first.";
  if (ready.length) {
    download(
      title,
      "labelled.jsonl",
      ready.map((record) => `${record.toLabelledRow()}\n`),
    );
    text = `Exported ${counted(ready.length, "labelled row")}.`;
    const bare = ready.filter((record) => record.outlivesText).length;
    if (bare) text += ` For tables only, since the text is gone: ${counted(bare, "row")}.`;
  }
  if (held) {
    const reasons = [...byObstacle]
      .filter(([why]) => why)
      .map(([why, group]) => `${why}: ${group.length}`);
    text = `${ready.length ? text : "Nothing was exported."} Left out ${counted(held, "record")} (${reasons.join(", ")}).`;
  }
  return { text, held };
}

/** As `exportRows`. `format` is "csv" or "xlsx". */
function exportTable(records, title, table, format) {
  const rows = records.map((record) => table.row(record));
  const { parts, refusal } =
    format === "csv" ? { parts: csvOf(table.columns, rows) } : workbookOf(table.columns, rows);
  if (refusal) return { text: refusal, isRefused: true };
  download(title, `reviewed.${format}`, parts);
  const held = records.filter((record) => record.correction && !record.isExported).length;
  const left = ` Not applied: ${counted(held, "correction")} that cannot be exported.`;
  return { text: `Wrote a table of ${counted(rows.length, "row")}.${held ? left : ""}`, held };
}

function download(title, ending, parts) {
  const stem = title.replace(/^.*[\\/]|\.(jsonl?|ndjson)$/gi, "") || "review";
  const href = URL.createObjectURL(new Blob(parts, { type: "application/octet-stream" }));
  element("a", { href, download: `${stem}.${ending}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
