// From the text that a person typed or selected to a value that the field can take.

/** The first reading that fits. If none does, the likeliest, so that the check can say why. */
function valueFromText(rules, options, text, { isSelected = false, wasString = false } = {}) {
  const trimmed = text.trim();
  const has = (type) => options.some((shape) => shape.type === type);
  const numbers = options
    .filter((shape) => shape.type === "number")
    .flatMap((shape) => numberIn(trimmed, shape, isSelected) ?? []);
  const choices = options
    .flatMap((shape) => shape.values ?? [])
    .filter((choice) => plainText(choice).toLowerCase() === trimmed.toLowerCase());
  const exact = choices.filter((choice) => plainText(choice) === trimmed);
  const isQuote = options.some((shape) => shape.quote);
  const unwrapped = isSelected && !isQuote ? text.split(/\s+/).join(" ") : text;
  const strings = has("string") ? [unwrapped, trimmed, ...datesIn(trimmed)] : [];
  const readings = [
    ...(trimmed === "" && allowsNull(options) ? [null] : []),
    ...(wasString || (isSelected && !DECIMAL.test(trimmed)) ? strings : []),
    ...exact,
    ...numbers,
    ...strings,
    ...choices,
  ];
  const fitting = readings.filter((reading) => rules.admits(options, reading));
  return [...fitting, ...numbers, text][0];
}

/** A selection may hold more than its number, such as a currency. */
function numberIn(text, shape, isSelected) {
  const plain = asciiDigits(text).replaceAll("\u2212", "-");
  const found = plain.match(
    /(?:(?<![\p{L}\d])-\p{Sc}?)?\.?\d+(?:[.,'’]\d+|[ \xa0\u202f]\d{3}(?!\d))*(?:e[+-]?\d+)?/giu,
  );
  const written = isSelected && found?.length === 1 ? found[0].replace(/\p{Sc}/u, "") : plain;
  const decimal = withoutGrouping(written, shape.kind === "integer" && isSelected);
  const bare = bareDecimal(decimal);
  if (bare === null) return null;
  const keepsZeros = shape.kind !== "integer" && /^-?(0|[1-9]\d*)\.\d+$/.test(decimal);
  const digits = keepsZeros ? decimal : bare;
  return shape.quoted ? digits : new JsonNumber(digits);
}

/** Reads 1,234.5 and 1.234,5 and 1 234,5. "1,234" is 1234, but "1.234" is a decimal. */
function withoutGrouping(text, isInteger) {
  const groupers = isInteger || !/^[^.,]*\.\d+$/.test(text) ? ",.'’ \xa0\u202f" : ",'’ \xa0\u202f";
  const grouped = new RegExp(
    `^([+-]?[1-9]\\d{0,2}([${groupers}])(?:\\d{2,3}\\2)*\\d{3})(?:(?!\\2)[.,](\\d+))?$`,
  );
  const [found, whole, separator, fraction] = grouped.exec(text) ?? [];
  if (!found) return text.replace(/^([+-]?\d+),(\d+)$/, "$1.$2");
  return whole.replaceAll(separator, "") + (fraction ? `.${fraction}` : "");
}

/** Every script's digits are runs of ten code points, from zero up. */
function asciiDigits(text) {
  const isDigit = (code) => /\p{Nd}/u.test(String.fromCodePoint(code));
  const digits = text.replace(/\p{Nd}/gu, (digit) => {
    let before = 0;
    while (isDigit(digit.codePointAt(0) - before - 1)) before++;
    return before % 10;
  });
  return digits.replaceAll("\u066b", ".").replaceAll("\u066c", ",");
}

/** Only dates that have one reading: with an English month's name, or with the year first. */
function datesIn(text) {
  const months = "jan feb mar apr may jun jul aug sep oct nov dec".split(" ");
  const named = (text.toLowerCase().match(/[a-z]+/g) ?? []).map(
    (word) => months.indexOf(word.slice(0, 3)) + 1,
  );
  const numbers = asciiDigits(text).match(/\d+/g) ?? [];
  const [month] = named.filter(Boolean);
  const parts = month
    ? numbers.sort((a, b) => b.length - a.length).toSpliced(1, 0, `${month}`)
    : numbers;
  if (parts.length !== 3 || parts[0].length !== 4) return [];
  return [parts.map((part) => part.padStart(2, "0")).join("-")];
}
