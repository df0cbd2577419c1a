// A pick is the place at which a reviewer selected a value. It is stored as `[pickKey, span]`.

const PICK_REACH = 20_000; // how far from its old place a number or a date is looked for

const pickKey = (field, value) => (isContainer(value) ? null : writeJson([field, value]));

/** The picks of a correction that was made on another reading of the text. Null is for not found. */
function picksFoundAgain({ value, picks }, text, rules) {
  const places = new Map(placesOf(value).map((each) => [pickKey(each.field, each.value), each]));
  return picks
    .filter(([key]) => places.has(key))
    .map(([key, span]) => {
      const place = places.get(key);
      const options = optionsAlong(rules, place.path);
      const found = span && (spelt(place.value, text, span) ?? stated(place.value, text, span, options, rules));
      return [key, found?.map((unit) => [...text.slice(0, unit)].length) ?? null];
    });
}

function optionsAlong(rules, path) {
  const within = (options, step) =>
    containerOptions(options)
      .filter((shape) => (shape.type === "array") === (typeof step === "number"))
      .flatMap((shape) => rules.optionsAt(shape, step));
  return path.reduce(within, rules.root);
}

/** The nearest place with a string's own words, however they are spaced. */
function spelt(value, text, [near]) {
  if (typeof value !== "string" || DECIMAL.test(value) || !value.trim()) return null;
  const words = value.trim().split(/\s+/);
  const pattern = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("\\s+");
  const found = [...text.matchAll(new RegExp(pattern, "g"))];
  const best = found.length ? least(found, ({ index }) => Math.abs(index - near)) : null;
  return best && [best.index, best.index + best[0].length];
}

/** The nearest stretch, as long as the old one, whose selection would give the value again. */
function stated(value, text, [start, end], options, rules) {
  const wanted = writeJson(value);
  const splits = (at) => /\d[.,]?\|[.,]?\d|\p{L}\|\p{L}/u.test(
    `${text.slice(Math.max(at - 2, 0), at)}|${text.slice(at, at + 2)}`,
  );
  for (let distance = 0; distance <= PICK_REACH; distance++) {
    for (const from of [start - distance, start + distance]) {
      const to = from + end - start;
      const piece = from < 0 || to > text.length ? "" : text.slice(from, to);
      if (!piece || piece !== piece.trim() || splits(from) || splits(to)) continue;
      const read = valueFromText(rules, options, piece, { isSelected: true });
      if (writeJson(read) === wanted) return [from, to];
    }
  }
  return null;
}
