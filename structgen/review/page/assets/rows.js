// A record's rows: its current value, with evidence for the parts that were not corrected.

function rowsOf(record) {
  const { rules, isPlaced } = record;
  // A failed record's empty fields show no errors until the reviewer starts to fill them in.
  const isBlank = !record.isAnswered && !record.correction;
  const problems = new Map(
    isBlank ? [] : record.problems.map((each) => [each.pointer, each.message]),
  );
  const rows = [];

  /** `origin` is the `{value, pointer}` in the model's answer that a place stands for. */
  const visit = (place, origin) => {
    const { value, options } = place;
    const isOwn =
      origin &&
      (isContainer(value)
        ? isContainer(origin.value)
        : writeJson(value) === writeJson(origin.value));
    const given = isOwn ? record.fields.get(origin.pointer) : undefined;
    const evidence = isOwn
      ? given && { ...given, span: isPlaced ? given.span : undefined }
      : evidenceOfCorrection(record, place, origin);
    const shape = isContainer(value) ? rules.nearest(options, value) : undefined;
    const change = record.isAnswered ? changeOf(place, origin, isOwn) : undefined;
    const row = { ...place, shape, origin, evidence, change, problem: problems.get(place.pointer) };
    rows.push(row);

    const origins = originsIn(value, origin);
    for (const step of stepsOf(value, shape)) {
      const isItem = typeof step === "number";
      const isAbsent = !isItem && !value.has(step);
      const child = {
        parent: row,
        value: isItem ? value[step] : value.get(step),
        isAbsent,
        path: [...place.path, step],
        pointer: pointerTo(place.pointer, step),
        field: isItem ? place.field : pointerTo(place.field, step),
        options: shape ? rules.optionsAt(shape, step) : [],
        property: shape?.declared?.get(step),
      };
      const source = origins.get(step);
      if (!isAbsent) visit(child, source);
      else
        rows.push({
          ...child,
          origin: source,
          change: source && was(source),
          problem: problems.get(child.pointer),
        });
    }
  };
  const root = { value: record.current, path: [], pointer: "", field: "", options: rules.root };
  visit(root, record.isAnswered ? { value: record.original, pointer: "" } : undefined);
  return rows;
}

/** Where a value was selected. A typed text is marked where it stands, near the one it replaced. */
function evidenceOfCorrection(record, { field, value, options }, origin) {
  let span = record.picks.get(pickKey(field, value));
  if (span === null) return { span, isLost: true };
  if (!span && typeof value === "string" && options.some((shape) => shape.type === "string"))
    span = spanNear(
      record.statements,
      value,
      options,
      record.fields.get(origin?.pointer)?.span ?? [0],
    );
  return span ? { span, page: countWhile(record.pages, (start) => start <= span[0]) } : undefined;
}

/** Declared keys, present or not, and then the others. */
function stepsOf(value, shape) {
  if (!isContainer(value)) return [];
  return [...new Set([...(shape?.declared?.keys() ?? []), ...value.keys()])];
}

const was = ({ value }) => ({ verb: "was", before: shortened(plainText(value) || '""', 200) });

function changeOf({ value, parent }, origin, isOwn) {
  if (!origin) return isContainer(parent.origin?.value) ? { verb: "added" } : undefined;
  if (!isOwn) return was(origin);
  const [now, before] = [value, origin.value].map((each) => childrenOf(each).length);
  if (
    now >= before ||
    (value instanceof Map && [...origin.value.keys()].every((key) => value.has(key)))
  )
    return;
  return { verb: "had", before: counted(before, Array.isArray(value) ? "item" : "key") };
}

/** Maps each child to its original in the model's answer. Items can move, so match by content. */
function originsIn(value, origin) {
  const originAt = ([step, child]) => ({ value: child, pointer: pointerTo(origin.pointer, step) });
  const earlier = childrenOf(origin?.value);
  if (value instanceof Map) return new Map(earlier.map((each) => [each[0], originAt(each)]));
  if (!Array.isArray(value) || !Array.isArray(origin?.value)) return new Map();

  const unclaimed = Map.groupBy(earlier, ([, item]) => writeJson(item));
  const found = value.map((item) => unclaimed.get(writeJson(item))?.shift());
  const left = new Set([...unclaimed.values()].flat());
  for (const [index, item] of value.entries()) {
    if (found[index] || !left.size) continue;
    const best = least(
      [...left],
      ([at, other]) => Math.abs(at - index) / earlier.length - likeness(item, other),
    );
    if (best[0] === index || likeness(item, best[1])) left.delete((found[index] = best));
  }
  return new Map(found.flatMap((each, index) => (each ? [[index, originAt(each)]] : [])));
}

/** How many members two containers have in common. */
function likeness(one, other) {
  const written = (value) =>
    childrenOf(value)
      .filter(([, member]) => member !== null)
      .map(writeJson);
  return written(one).filter(Set.prototype.has, new Set(written(other))).length;
}

/** A copy of the whole value with `row` replaced, or removed if `replacement` is undefined. */
function replaced(row, replacement) {
  if (!row.parent) return replacement;
  const [{ value, shape }, step] = [row.parent, row.path.at(-1)];
  if (Array.isArray(value)) {
    return replaced(
      row.parent,
      value.toSpliced(step, 1, ...(replacement === undefined ? [] : [replacement])),
    );
  }
  const members = new Map(value).set(step, replacement);
  const keys = value.has(step) ? [...value.keys()] : stepsOf(members, shape);
  const kept = keys.filter((key) => members.get(key) !== undefined);
  return replaced(row.parent, new Map(kept.map((key) => [key, members.get(key)])));
}
