// A table as CSV in which nothing is a formula: the rules of documents/writers/csv.py.

const FORMULA =
  /^'*(?:[\t\r\n]|[\p{White_Space}\0-\x1f\u200b\ufeff]*[-=+@\uff0d\uff1d\uff0b\uff20])/u;
const NEEDS_QUOTES = /[",;\t\r\n]|^[\p{White_Space}\x1c-\x1f]|[\p{White_Space}\x1c-\x1f]$|^$/u;

/** It begins with a byte order mark, without which Excel does not read it as UTF-8. */
function csvOf(columns, rows) {
  const header = columns.map(({ name }) => csvCell(name));
  const lines = rows.map((row) => row.map((value, at) => csvCell(value, columns[at].kind)));
  return ["\ufeff", ...[header, ...lines].map((cells) => `${cells.join(",")}\n`)];
}

function csvCell(value, kind) {
  if (value === null) return "";
  let text = cellText(value);
  const spellsNumber =
    ["exact", "mixed"].includes(kind) && /^-?\d+(\.\d+)?(e[-+]?\d+)?$/i.test(text);
  if (FORMULA.test(text) && !(value instanceof JsonNumber || spellsNumber)) text = `'${text}`;
  return NEEDS_QUOTES.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
