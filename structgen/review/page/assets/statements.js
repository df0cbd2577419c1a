// The amounts, dates and times of a document, as `stated.py` has read them. Offsets count UTF-16
// units. A reading is `{value, start, end}`, or `{refusal}` with a sentence for the reviewer.

class Statements {
  constructor(rules, { text, stated, decimalMark }) {
    Object.assign(this, { rules, text: text ?? "", decimalMark });
    this.offsets = new Offsets(this.text);
    this.all = stated.map(([start, end, kind, plain]) => ({
      start: this.offsets.toUnits(start),
      end: this.offsets.toUnits(end),
      kind,
      plain,
    }));
  }

  /** What a range states for a shape. A part of an amount stands for all of it, sign and scale. */
  within(range, shape) {
    const touched = this.all
      .slice(
        countWhile(this.all, ({ end }) => end <= range.start),
        countWhile(this.all, ({ start }) => start < range.end),
      )
      .filter(({ kind }) => shape.kinds.includes(kind));
    const parts = shape.kinds.map((kind) => touched.filter((each) => each.kind === kind));
    const refused = (why) => {
      const words = shortened(this.text.slice(range.start, range.end), 60);
      return { refusal: `“${words}” ${why}. Type the value instead.`, touches: touched.length > 0 };
    };
    const lacking = shape.kinds.find((_, index) => !parts[index].length);
    if (lacking) return refused(`states no ${lacking}`);
    const [start, end] = [touched[0].start, touched.at(-1).end];
    const rest = this.text.slice(range.start, start) + this.text.slice(end, range.end);
    if (touched.length > parts.length || (shape.type === "number" && /\p{N}/u.test(rest)))
      return refused("holds more than one value");
    if (touched.some(({ plain }) => plain === null))
      return refused("can be read in more than one way");
    const plain = parts.map(([part]) => part.plain).join("T");
    if (shape.type === "number") return { value: numberFor(shape, plain), start, end };
    const withSeconds = plain.replace(/(^|T)\d\d:\d\d$/, "$&:00");
    return { value: this.rules.admits([shape], withSeconds) ? withSeconds : plain, start, end };
  }

  /** The value of words that the document has too, if it means the same wherever they stand. */
  spelt(words, shape) {
    const values = new Map();
    for (let start = -1; words && (start = this.text.indexOf(words, start + 1)) >= 0;) {
      const end = start + words.length;
      const read = this.within({ start, end }, shape);
      if (read.start >= start && read.end <= end) values.set(writeJson(read.value), read.value);
    }
    return values.size === 1 ? [...values.values()] : [];
  }

  /** Every place that states a value. */
  placesOf(value, options) {
    const wanted = identityOf(value);
    return statedShapes(options).flatMap((shape) =>
      this.all
        .map(({ start }, index) => {
          const { end } = this.all[index + shape.kinds.length - 1] ?? this.all[index];
          return this.within({ start, end }, shape);
        })
        .filter((read) => !read.refusal && identityOf(read.value) === wanted),
    );
  }
}

const statedShapes = (options) => options.filter((shape) => shape.kinds.length);

/** From a decimal in JSON's spelling. Its last zeros are kept, unless it must be whole. */
function numberFor(shape, decimal) {
  const keepsZeros = shape.kind !== "integer" && /^-?(0|[1-9]\d*)\.\d+$/.test(decimal);
  const digits = keepsZeros ? decimal : (bareDecimal(decimal) ?? decimal);
  return shape.quoted ? digits : new JsonNumber(digits);
}
