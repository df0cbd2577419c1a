// Labelled rows, as the page exports them, become corrections again.

/** Returns `changes`, a map from each record to its new item, and what to tell the reviewer. */
function readImport(content, records) {
  const lines = content
    .split("\n")
    .map((line, index) => ({ line, number: index + 1 }))
    .filter(({ line }) => line.trim())
    .map(({ line, number }) => ({ row: labelledRow(line), number }));
  const matches = matchRows(lines.map(({ row }) => row).filter(Boolean), records);
  const changes = new Map();
  for (const [row, record] of matches) {
    const item = itemOfRow(row, record);
    if (item) changes.set(record, item);
  }

  const named = (some) =>
    `line${some.length > 1 ? "s" : ""} ${some
      .slice(0, 10)
      .map(({ number }) => number)
      .join(", ")}` + (some.length > 10 ? ` and ${some.length - 10} more` : "");
  const unread = lines.filter(({ row }) => !row);
  const unmatched = lines.filter(({ row }) => row && !matches.has(row));
  const replaced = [...changes.keys()].filter((record) => record.correction).length;
  const sentences = [
    `Imported ${matches.size.toLocaleString("en")} of ${counted(lines.length, "row")}.`,
    replaced && `${counted(replaced, "correction")} made here gave way, which Undo takes back.`,
    unmatched.length && `No record for ${named(unmatched)}.`,
    unread.length && `Not a labelled row: ${named(unread)}.`,
  ].filter(Boolean);
  return { changes, text: sentences.join(" "), isWhole: sentences.length === 1 };
}

function labelledRow(line) {
  try {
    const row = readJson(line);
    identityOf(row); // what is nested too deeply to walk must not be stored
    const hasText = typeof row.get("text") === "string";
    return (hasText || row.get("text_is_gone") === true) && row.has("expected") ? row : null;
  } catch {
    return null;
  }
}

/** By the text, or else by its digest. The id only tells equal texts apart. */
function matchRows(rows, records) {
  const [matches, free] = [new Map(), new Set(records)];
  const ways = [
    [
      (row) => `${writeJson(row.get("id") ?? null)} ${row.get("text")}`,
      (it) => it.text && `${writeJson(parseJson(it.id))} ${it.text}`,
    ],
    [(row) => row.get("text"), (it) => it.text],
    [(row) => row.get("text_digest"), (it) => it.extractedDigest],
  ];
  for (const [ofRow, ofRecord] of ways) {
    const groups = Map.groupBy(free, ofRecord);
    for (const row of rows) {
      const record = !matches.has(row) && ofRow(row) && groups.get(ofRow(row))?.shift();
      if (record && free.delete(record)) matches.set(row, record);
    }
  }
  return matches;
}

/** Null if the record says the same already. */
function itemOfRow(row, record) {
  const isIrrelevant = row.get("relevant") === false;
  const value = isIrrelevant ? record.current : row.get("expected");
  const isSame =
    record.isIrrelevant === isIrrelevant && writeJson(record.current) === writeJson(value);
  if (record.isSettled && isSame) return null;
  // A row of another text waits to be confirmed for this one. One without is of what was extracted.
  const isOfOriginal =
    row.has("text_is_gone") ||
    (!record.isOriginal && row.get("text_digest") === record.extractedDigest);
  const ofAnotherText = row.get("text") !== record.text && { text: "other", isOfOriginal };
  return record.itemFor(value, { ...(isIrrelevant && { isIrrelevant }), ...ofAnotherText });
}
