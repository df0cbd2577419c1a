// From the text that a person typed or selected to a value that the field can take.

/** The first reading that fits. If none does, the likeliest, so that the check can say why. */
function valueTyped(statements, options, text, wasString) {
  const { rules, decimalMark } = statements;
  const trimmed = text.trim();
  const decimals = decimalsIn(trimmed, decimalMark);
  const stated = statedShapes(options).flatMap((shape) => {
    if (shape.type !== "number")
      return [...datesIn(trimmed, rules.months), ...statements.spelt(trimmed, shape)];
    if (!decimals.length) return statements.spelt(trimmed, shape);
    // Both readings together fit no number, so the check stops them and the reviewer sees why.
    return [decimals[1] ? decimals.map(bareDecimal).join(" or ") : numberFor(shape, decimals[0])];
  });
  const strings = options.some((shape) => shape.type === "string") ? [text, trimmed] : [];
  const [exact, alike] = choicesNamed(options, trimmed);
  const readings = [
    ...(trimmed === "" && allowsNull(options) ? [null] : []),
    ...(wasString ? strings : []),
    ...exact,
    ...stated.filter((each) => rules.admits(statedShapes(options), each)),
    ...strings,
    ...alike,
  ];
  return [...readings.filter((each) => rules.admits(options, each)), ...stated, text][0];
}

/** A reading, as `Statements` gives one. */
function valueSelected(statements, options, selected) {
  const { rules, text } = statements;
  const isQuote = options.some((shape) => shape.quote);
  const range = isQuote ? rules.quotes.widened(text, selected) : selected;
  const own = text.slice(range.start, range.end);
  const words = isQuote ? own : own.split(/\s+/).join(" ");
  const stated = statedShapes(options).map((shape) => {
    const read = statements.within(selected, shape);
    // Bare digits in a code or a date state no amount, but there is one way to read them.
    const isBare = shape.type === "number" && !read.touches && /^\d+$/.test(own);
    return read.refusal && isBare ? { value: numberFor(shape, own), ...range } : read;
  });
  const verbatim = { value: words, ...range };
  const strings = options.filter((shape) => shape.type === "string");
  const isText = strings.length > 0 && rules.admits(strings, words);
  const readings = [
    ...(isText && !DECIMAL.test(words) ? [verbatim] : []),
    ...choicesNamed(options, words).flatMap((all) => all.map((value) => ({ value, ...range }))),
    ...stated.filter((read) => !read.refusal),
    ...(isText ? [verbatim] : []),
  ];
  return readings.find(({ value }) => rules.admits(options, value)) ?? stated[0] ?? verbatim;
}

/** Those that are spelt exactly so, and those in any letter case. */
function choicesNamed(options, name) {
  const alike = options
    .flatMap((shape) => shape.values ?? [])
    .filter((choice) => plainText(choice).toLowerCase() === name.toLowerCase());
  return [alike.filter((choice) => plainText(choice) === name), alike];
}

/**
 * What typed digits may mean, smallest first. They may have a sign, a currency's symbol and marks
 * between thousands, and nothing else. `decimalMark` is the document's, if that is known.
 */
function decimalsIn(text, decimalMark) {
  const [found, sign, before, digits, after] =
    /^([-+−]?)(\p{Sc} ?)?([\d.][\d.,'’ ]*?)( ?\p{Sc})?$/u.exec(text.replace(/\s/g, " ")) ?? [];
  if (!found) return bareDecimal(text) === null ? [] : [text];
  const [byPoint, byComma] = [".,", ",."].map(([point, group]) => {
    const threes = `[1-9]\\d{0,2}(?:[${group}'’ ]\\d{3})+|\\d\\d?(?:[${group}]\\d\\d)+[${group}]\\d{3}`;
    const parts = new RegExp(`^(\\d*|${threes})(?:[${point}](\\d+))?$`).exec(digits);
    const minus = sign && sign !== "+" ? "-" : "";
    return parts && `${minus}${parts[1].replace(/\D/g, "") || 0}${parts[2] ? `.${parts[2]}` : ""}`;
  });
  if (!byPoint || !byComma || byPoint === byComma) return [byPoint ?? byComma].filter(Boolean);
  if (digits.includes(",")) return decimalMark === "." ? [byPoint] : [byComma, byPoint];
  const mayGroup = decimalMark ? decimalMark === "," : before || after || digits.endsWith("000");
  return mayGroup ? [byPoint, byComma] : [byPoint];
}

const TYPED_DATES = [
  /^(?<day>\d\d?)(?:st|nd|rd|th|\.)? (?<month>\p{L}+)\.?,? (?<year>\d{4})$/u,
  /^(?<month>\p{L}+)\.? (?<day>\d\d?)(?:st|nd|rd|th)?,? (?<year>\d{4})$/u,
  /^(?<year>\d{4})[-/.](?<month>\d\d?)[-/.](?<day>\d\d?)$/,
];

/** Only dates that have one reading: with the month's name, or with the year first. */
function datesIn(text, months) {
  const found = TYPED_DATES.map((form) => form.exec(text.toLowerCase())).find(Boolean);
  const { year, month, day } = found?.groups ?? {};
  const number = months.get(month) ?? Number(month);
  return number ? [[year, number, day].map((part) => `${part}`.padStart(2, "0")).join("-")] : [];
}
