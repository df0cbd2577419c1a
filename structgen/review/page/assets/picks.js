// A pick is the place at which a reviewer selected a value. It is stored as `[pickKey, span]`.

const PICK_REACH = 20_000; // how far from its old place a number or a date is looked for
const INSIDE_WORD = /(?<=\d[.,]?)\d|(?<=\d)[.,]\d|(?<=\p{L})\p{L}/uy;

const pickKey = (field, value) => (isContainer(value) ? null : writeJson([field, value]));

/** A correction's picks in another reading of its text. One that is not found has a null span. */
function picksFoundAgain({ value, picks }, text, rules) {
  const places = new Map(placesOf(value).map((each) => [pickKey(each.field, each.value), each]));
  return picks
    .filter(([key]) => places.has(key))
    .map(([key, span]) => {
      const place = places.get(key);
      const options = optionsAlong(rules, place.path);
      const found =
        span &&
        (speltNear(place.value, text, span) ?? statedNear(place.value, text, span, options, rules));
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
function speltNear(value, text, [near]) {
  if (typeof value !== "string" || DECIMAL.test(value) || !value.trim()) return null;
  const words = value.trim().split(/\s+/);
  const pattern = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("\\s+");
  const found = [...text.matchAll(new RegExp(pattern, "g"))];
  const best = found.length ? least(found, ({ index }) => Math.abs(index - near)) : null;
  return best && [best.index, best.index + best[0].length];
}

/** The nearest stretch, as long as the old one, whose selection would give the value again. */
function statedNear(value, text, [start, end], options, rules) {
  const wanted = writeJson(value);
  const splits = (at) => {
    INSIDE_WORD.lastIndex = at;
    return INSIDE_WORD.test(text);
  };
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
