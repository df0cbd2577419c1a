// The schema, as `rules.py` gives it: what may stand where. "Options" are alternative shapes.

class Rules {
  constructor({ root, shapes, patterns, unspaced, months }) {
    const link = (positions) => positions.map((position) => shapes[position]);
    for (const shape of shapes) {
      if (shape.type === "enum") {
        shape.values = shape.values.map(parseJson);
        shape.identities = new Set(shape.values.map(identityOf));
      } else if (shape.type === "array") {
        shape.prefix = shape.prefix.map(link);
        shape.items = link(shape.items);
      } else if (shape.type === "object") {
        for (const each of [...shape.properties, ...shape.entries])
          each.options = link(each.options);
        for (const each of shape.entries) each.key = link(each.key);
        shape.declared = new Map(shape.properties.map((each) => [each.name, each]));
      }
    }
    this.root = link(root);
    this.patterns = patterns;
    this.names = new Set(shapes.flatMap((shape) => [...(shape.declared?.keys() ?? [])]));
    this.months = new Map(months);
    this.quotes = new Quotes(unspaced);
  }

  /** What may stand at an index or a key of `shape`. */
  optionsAt(shape, step) {
    if (shape.type === "array") return shape.prefix[step] ?? shape.items;
    if (shape.declared.has(step)) return shape.declared.get(step).options;
    return shape.entries
      .filter(({ key }) => this.admits(key, step))
      .flatMap((each) => each.options);
  }

  /** Quotes are checked only if there is a `text`. */
  problems(options, value, text = null) {
    return new Check(this, text).problems(options, value, "");
  }

  admits(options, value) {
    return this.problems(options, value).length === 0;
  }

  /** The option that a list or an object comes nearest to. */
  nearest(options, container) {
    const alike = options.filter(
      (shape) => shape.type === (container instanceof Map ? "object" : "array"),
    );
    return alike.length > 1
      ? least(alike, (shape) => distance(this.problems([shape], container)))
      : alike[0];
  }
}

const allowsNull = (options) => options.some((shape) => shape.identities?.has("null"));
const containerOptions = (options) =>
  options.filter(({ type }) => type === "array" || type === "object");

/** The first of the items with the lowest score. */
function least(items, score) {
  const scores = items.map(score);
  return items[scores.reduce((best, each, index) => (each < scores[best] ? index : best), 0)];
}

/** Equal for values that JSON Schema calls equal. */
function identityOf(value) {
  if (value instanceof JsonNumber) return bareDecimal(numberAsRead(value)) ?? value.text;
  if (Array.isArray(value)) return `[${value.map(identityOf)}]`;
  if (value instanceof Map) return `{${[...value].map((pair) => pair.map(identityOf)).sort()}}`;
  return JSON.stringify(value);
}

/** A start for a new value. Nothing is guessed: a blank that must be filled fails the check. */
function blankOf(options, above = []) {
  const [first] = options;
  if (options.length === 1 && first.values?.length === 1) return first.values[0];
  const isContainerOnly = options.length && containerOptions(options).length === options.length;
  return isContainerOnly && !above.includes(first) ? emptyContainer(first, above) : null;
}

function emptyContainer(shape, above = []) {
  const inner = (options) => blankOf(options, [...above, shape]);
  if (shape.type === "array") {
    return Array.from({ length: shape.least }, (_, at) => inner(shape.prefix[at] ?? shape.items));
  }
  const required = shape.properties.filter((each) => each.required);
  return new Map(required.map(({ name, options }) => [name, inner(options)]));
}
