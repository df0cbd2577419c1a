// What a correction changes in a value, as opposed to what it only spells differently: `Change` of
// exporting/changes.py. A kind is as `table.py` gives it.

class Change {
  /** `value` is `now`, but with each part that equals a part of `old` exactly as that is. */
  constructor(old, now, kind) {
    this.kept = new Map(); // where each unchanged part was, and where it is now
    this.value = this.merged(old, now, kind, "", "");
    this.isNone = this.kept.has("");
  }

  /** Where a part of the old value is in the new one. Null if it has changed or is gone. */
  moved(pointer) {
    let around = pointer;
    while (around && !this.kept.has(around)) around = around.slice(0, around.lastIndexOf("/"));
    return this.kept.has(around) ? this.kept.get(around) + pointer.slice(around.length) : null;
  }

  merged(old, now, kind, from, to) {
    if (formOf(old, kind) === formOf(now, kind)) {
      this.kept.set(from, to);
      return old;
    }
    const earlier = new Map(childrenOf(old));
    const inside = (part, was, step) =>
      earlier.has(was)
        ? this.merged(
            earlier.get(was),
            part,
            kindAt(kind, step),
            pointerTo(from, was),
            pointerTo(to, step),
          )
        : part;
    if (now instanceof Map)
      return new Map([...now].map(([key, it]) => [key, inside(it, key, key)]));
    if (!Array.isArray(old) || !Array.isArray(now)) return now;
    const origins = itemOrigins(
      ...[old, now].map((all) => all.map((it) => formOf(it, kindAt(kind)))),
    );
    return now.map((item, at) => inside(item, origins[at], at));
  }
}

/** For each new item, the old one that it equals, or else the one that it replaces. */
function itemOrigins(before, after) {
  const spare = Map.groupBy(
    [...before.keys()].filter((at) => before[at] !== after[at]),
    (at) => before[at],
  );
  const origins = after.map((form, at) => (form === before[at] ? at : spare.get(form)?.shift()));
  const gone = [...spare.values()].flat().sort((a, b) => a - b);
  const isReplaced = origins.filter((at) => at === undefined).length === gone.length;
  return isReplaced ? origins.map((at) => at ?? gone.shift()) : origins;
}

/** Equal for values that say the same. */
function formOf(value, kind) {
  const parts = childrenOf(value).map(([step, part]) => [
    writeJson(step),
    formOf(part, kindAt(kind, step)),
  ]);
  if (isContainer(value)) return value instanceof Map ? `{${parts.sort()}}` : `[${parts}]`;
  return (kind === "exact" && bareDecimal(plainText(value))) || identityOf(value);
}

const kindAt = (kind, step) =>
  kind.inner ?? kind.fields?.find(([name]) => name === step)?.[1] ?? "json";
