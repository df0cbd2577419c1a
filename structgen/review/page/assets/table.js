// All records as the table that `structgen export --corrections` writes: `Corrector` of
// exporting/correcting.py, and then `Table` of documents/writers/columns.py.

const DOUBTS_SHOWN = 20;

class Table {
  constructor({ columns, kind, defaults }, rules) {
    Object.assign(this, { columns, kind, defaults, rules });
  }

  /** One value for each column. A correction that cannot be exported is not applied. */
  row(record) {
    const given = parseJson(record.whole);
    const whole = record.isExported ? new Map([...given, ...this.outcome(record, given)]) : given;
    const [cells, others] = [[], new Map()];
    spread(this.kind, whole.get("value"), "", cells, others);
    const answered = whole.get("status") === "failed" ? [] : [...whole.get("fields").values()];
    const confidences = answered.flatMap((evidence) => evidence.get("confidence") ?? []);
    const rest = new Map([
      ["review", "not reviewed"],
      ["format_version", new JsonNumber("1")],
      ...[...whole].filter(([, value]) => value !== null),
      ["other_values", others.size ? others : null],
      ["doubts", readableDoubts(whole.get("fields"))],
      ["min_confidence", least(confidences, ({ text }) => Number(text))],
      ...childrenOf(whole.get("usage")).map(([name, number]) => [`usage.${name}`, number]),
    ]);
    return this.columns.map(({ key }) => (key === null ? cells.shift() : rest.get(key)) ?? null);
  }

  /** The keys of a record that its review replaces. */
  outcome(record, given) {
    const reviewed = (review, changes) =>
      Object.entries({ review, attempt: null, needs_review: false, ...changes });
    const repaired = { status: "ok", error: null };
    if (record.isIrrelevant)
      return reviewed("not relevant", { ...repaired, value: null, fields: new Map() });
    const old = given.get(given.has("attempt") ? "attempt" : "value");
    const hasFailed = record.status === "failed";
    let change = new Change(old, record.current, this.kind);
    if (hasFailed || !change.isNone)
      change = new Change(old, this.validated(change.value, this.rules.root), this.kind);
    if (change.isNone && !hasFailed)
      return reviewed(given.get("review") === "corrected" ? "corrected" : "confirmed");

    const fields = new Map();
    for (const [pointer, evidence] of given.get("fields")) {
      if (evidence.get("doubt") === "check") evidence.set("doubt", null);
      if (change.moved(pointer) !== null) fields.set(change.moved(pointer), evidence);
    }
    const isCut = record.status === "truncated" && [...fields.values()].some((it) => it.get("cut"));
    return reviewed("corrected", { value: change.value, fields, ...(!isCut && repaired) });
  }

  /** As Python spells it. A Python type also fills in its defaults, and gives numbers its type. */
  validated(value, options) {
    if (value instanceof JsonNumber) {
      const numbers = this.defaults ? options.filter(({ type }) => type === "number") : [];
      const { kind } =
        numbers.find((shape) => shape.kind === "integer" && isWhole(value.text)) ??
        numbers[0] ??
        {};
      if (kind === "decimal") return value.text;
      if (kind === "integer") return new JsonNumber(bareDecimal(value.text));
      return kind || !isWhole(value.text) ? new JsonNumber(floatText(Number(value.text))) : value;
    }
    if (!isContainer(value)) return value;
    const shape = this.rules.nearest(options, value);
    const parts = childrenOf(value).map(([step, part]) => [
      step,
      this.validated(part, shape ? this.rules.optionsAt(shape, step) : []),
    ]);
    if (Array.isArray(value)) return parts.map(([, item]) => item);
    if (!this.defaults || !shape) return new Map(parts);
    const names = [...shape.declared.keys()];
    const alike = this.defaults.filter(([, fields]) => `${fields}` === `${names}`);
    const [, , defaults = "{}"] = alike.find(([title]) => title === shape.title) ?? alike[0] ?? [];
    const members = new Map([...parseJson(defaults), ...parts]);
    const keys = stepsOf(members, shape).filter((key) => members.has(key));
    return new Map(keys.map((key) => [key, members.get(key)]));
  }
}

/** `others` gets what has no column. */
function spread(kind, value, pointer, cells, others) {
  if (!kind.fields) return cells.push(value);
  const members = new Map(value instanceof Map ? value : []);
  if (value !== null && !(value instanceof Map)) others.set(pointer, value);
  for (const [name, inner] of kind.fields) {
    spread(inner, members.get(name) ?? null, pointerTo(pointer, name), cells, others);
    members.delete(name);
  }
  for (const [name, member] of members) others.set(pointerTo(pointer, name), member);
}

function readableDoubts(fields) {
  const named = [...fields]
    .filter(([, evidence]) => evidence.get("doubt"))
    .map(
      ([pointer, evidence]) => `${stepsIn(pointer).join(".") || "value"}: ${evidence.get("doubt")}`,
    );
  const more = named.splice(DOUBTS_SHOWN).length;
  return [...named, ...(more ? [`and ${more} more`] : [])].join("; ") || null;
}

/** A cell's text, with whatever UTF-8 cannot hold spelt out. */
function cellText(value) {
  const escape = (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return plainText(value).replace(typeof value === "string" ? /\p{Cs}/gu : /[\x7f-\x9f]/g, escape);
}
