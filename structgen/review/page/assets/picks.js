// A pick is the place at which a reviewer selected a value. It is stored as `[pickKey, span]`.

const pickKey = (field, value) => (isContainer(value) ? null : writeJson([field, value]));

/** A correction's picks in another reading of its text. One that is not found has a null span. */
function picksFoundAgain({ value, picks }, statements) {
  const places = new Map(placesOf(value).map((each) => [pickKey(each.field, each.value), each]));
  return picks
    .filter(([key]) => places.has(key))
    .map(([key, span]) => {
      const { value, path } = places.get(key);
      return [key, span && spanNear(statements, value, optionsAlong(statements.rules, path), span)];
    });
}

function optionsAlong(rules, path) {
  const within = (options, step) =>
    containerOptions(options)
      .filter((shape) => (shape.type === "array") === (typeof step === "number"))
      .flatMap((shape) => rules.optionsAt(shape, step));
  return path.reduce(within, rules.root);
}

/** The place that has a value and is nearest to a span. Null if there is none. */
function spanNear(statements, value, options, [near]) {
  const isWords = typeof value === "string" && !statedShapes(options).length;
  const found = isWords ? wordsIn(statements, value) : statements.placesOf(value, options);
  const spans = found.map((range) => statements.offsets.spanOf(range));
  return least(spans, ([start]) => Math.abs(start - near)) ?? null;
}

/** The places that have a string as whole words, however they are spaced. */
function wordsIn({ rules, text }, value) {
  const words = value.trim().split(/\s+/);
  const pattern = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("\\s+");
  const found = words[0] ? [...text.matchAll(new RegExp(pattern, "g"))] : [];
  return [...new Set(found.map(([spelling]) => spelling))].flatMap((spelling) => [
    ...rules.quotes.placesOf(text, spelling),
  ]);
}
