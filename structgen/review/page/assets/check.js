// Checks a value as `--examples` does: `spell` of schemas/spelling.py, and then the quotes.
// Unlike those it finds every problem, each a `{pointer, message}`.

class Check {
  constructor(rules, text) {
    this.rules = rules;
    this.text = text;
    // Look-alike members of nested unions would otherwise be tried exponentially often.
    this.known = new Map();
  }

  problems(options, value, pointer) {
    const failures = [];
    for (const shape of options) {
      if (!this.known.has(shape)) this.known.set(shape, new Map());
      const known = this.known.get(shape);
      if (!known.has(pointer)) known.set(pointer, this.against(shape, value, pointer));
      const found = known.get(pointer);
      if (found?.length === 0) return found;
      if (found) failures.push(found);
    }
    if (failures.length) return least(failures, distance);
    const isConstant = options.length === 1 && options[0].values?.length === 1;
    return [{ pointer, message: mismatch(options, value), isConstant }];
  }

  /** The problems of `value` under one shape; null if it has another JSON type. */
  against(shape, value, pointer) {
    const here = (...messages) => messages.filter(Boolean).map((message) => ({ pointer, message }));
    switch (shape.type) {
      case "enum":
        return shape.identities.has(identityOf(value)) ? [] : null;
      case "string":
        return typeof value === "string" ? here(this.string(shape, value)) : null;
      case "number": {
        const quoted = shape.quoted && typeof value === "string" ? value.trim() : "";
        const text = value instanceof JsonNumber ? numberAsRead(value) : quoted;
        if (!DECIMAL.test(text)) return null;
        return here(!fitsNumber(this.rules, shape, text) && mismatch([shape], value));
      }
      case "array":
        return Array.isArray(value) ? this.array(shape, value, pointer, here) : null;
      case "object":
        return value instanceof Map ? this.object(shape, value, pointer, here) : null;
    }
  }

  string(shape, text) {
    const wrongSize = sizeProblem(shape, [...text].length, "character");
    if (wrongSize) return wrongSize;
    if (/\p{Cs}/u.test(text)) return "This holds half of a character (a lone surrogate).";
    try {
      if (shape.pattern !== null && !matchesPattern(this.rules.patterns, shape.pattern, text)) {
        return `This does not match ${patternName(shape)}.`;
      }
    } catch (error) {
      if (!(error instanceof TooMuchWork)) throw error;
      return `This is too long to be checked here against ${patternName(shape)}.`;
    }
    if (shape.quote && this.text && !this.rules.quotes.standsIn(this.text, text)) {
      return "This is a quote, so it must stand in the document as whole words.";
    }
  }

  array(shape, items, pointer, here) {
    const repeats = shape.unique && new Set(items.map(identityOf)).size < items.length;
    const inner = items.flatMap((item, index) => {
      const options = this.rules.optionsAt(shape, index);
      return options.length ? this.problems(options, item, pointerTo(pointer, index)) : [];
    });
    const own = here(
      sizeProblem(shape, items.length, "item"),
      repeats && "The items must differ from each other.",
    );
    return own.concat(inner);
  }

  object(shape, members, pointer, here) {
    const missing = shape.properties
      .filter(({ name, required }) => required && !members.has(name))
      .map(({ name }) => ({ pointer: pointerTo(pointer, name), message: "This key is required." }));
    const inner = [...members].flatMap(([key, member]) => {
      const [options, place] = [this.rules.optionsAt(shape, key), pointerTo(pointer, key)];
      if (options.length) return this.problems(options, member, place);
      return [{ pointer: place, message: "The schema does not allow this key." }];
    });
    return here(sizeProblem(shape, members.size, "key")).concat(missing, inner);
  }
}

/** How badly a value fits a union's option. A wrong constant is likely another option's tag. */
const distance = (problems) => problems.reduce((sum, each) => sum + (each.isConstant ? 100 : 1), 0);

function sizeProblem({ least, most }, size, unit) {
  if (size < least) return `Expected at least ${counted(least, unit)}, not ${size}.`;
  if (size > (most ?? Infinity)) return `Expected at most ${counted(most, unit)}, not ${size}.`;
}

const FORMAT_SAMPLES = new Map([
  ["date", "2025-01-31"],
  ["time", "09:30:00, with Z or +01:00 if it needs a zone"],
  ["date-time", "2025-01-31T09:30:00, with Z or +01:00 if it needs a zone"],
  ["duration", "P2DT3H"],
]);

function patternName({ hint }) {
  return FORMAT_SAMPLES.has(hint)
    ? `a ${hint} (such as ${FORMAT_SAMPLES.get(hint)})`
    : (hint ?? "the pattern");
}

function expectation(options) {
  const described = options.map((shape) => {
    if (shape.quote) return "a quote from the document";
    if (FORMAT_SAMPLES.has(shape.hint)) return patternName(shape);
    return shape.hint ? `a string that matches ${shape.hint}` : shape.expected;
  });
  return [...new Set(described)].join(" or ");
}

function mismatch(options, value) {
  const container = Array.isArray(value) ? "an array" : "an object";
  const given = isContainer(value) ? container : shortened(writeJson(value), 60);
  const isMisspelt = typeof value === "string" && /\d/.test(value) && !DECIMAL.test(value);
  const fix =
    isMisspelt && options.some(({ type }) => type === "number") ? " Type plain digits." : "";
  return `Expected ${expectation(options)}${value === null ? "" : `, not ${given}`}.${fix}`;
}
