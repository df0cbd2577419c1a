// Whether a number fits its shape: `spell_number` of schemas/numbers, step for step.

const DECIMAL = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?$/i;
const MOST_DIGITS = 400;

const isWhole = (text) => /^-?\d+$/.test(text);

/** Without an exponent or needless zeros. Null if it is no number, or too long to write. */
function bareDecimal(text) {
  const [found, sign, whole, fraction = "", exponent = 0] = DECIMAL.exec(text) ?? [];
  if (!found) return null;
  const digits = (whole + fraction).replace(/^0+/, "");
  if (!digits) return "0";
  const point = digits.length - fraction.length + Number(exponent);
  if (Math.abs(point - 1) > MOST_DIGITS) return null;
  const padded = point > 0 ? digits.padEnd(point, "0") : "0".repeat(1 - point) + digits;
  const [head, tail] = [padded.slice(0, Math.max(point, 1)), padded.slice(Math.max(point, 1))];
  const decimals = /^\d*[1-9]/.exec(tail);
  return (sign === "-" ? "-" : "") + head + (decimals ? `.${decimals[0]}` : "");
}

/** As Python writes a float. */
function floatText(double) {
  const [mantissa, exponent] = double.toExponential().split("e");
  if (exponent < -4 || exponent >= 16) {
    return `${mantissa}e${exponent[0]}${exponent.slice(1).padStart(2, "0")}`;
  }
  return Number.isInteger(double) ? `${double}.0` : `${double}`;
}

/** What Python reads: an integer exactly, anything else as a double. */
const numberAsRead = ({ text }) => (isWhole(text) ? text : `${Number(text)}`);

function fitsNumber(rules, shape, text) {
  const bare = bareDecimal(text);
  if (bare === null) return false;
  const texts = [bare, `${bare}.0`];
  if (shape.kind === "float" && Number.isFinite(Number(bare))) texts.push(floatText(Number(bare)));
  return texts.some(
    (each) => matchesPattern(rules.patterns, shape.pattern, each) && divides(shape, each),
  );
}

/** Whether it is a multiple, both exactly and by each validator's floating-point test. */
function divides(shape, text) {
  if (!shape.step) return true;
  const [numerator, denominator] = shape.step.map(BigInt);
  const [whole, fraction = ""] = bareDecimal(text).split(".");
  const scale = 10n ** BigInt(fraction.length);
  if ((BigInt(whole + fraction) * denominator) % (scale * numerator)) return false;
  const isWholeStep = isWhole(bareDecimal(shape.multipleOf));
  if (shape.quoted || (isWholeStep && shape.kind !== "float")) return true;
  const [value, divisor] = [Number(text), Number(shape.multipleOf)];
  const quotient = value / divisor;
  if (!(Math.abs(value - Math.round(quotient) * divisor) <= 1e-9)) return false;
  return (
    shape.kind === "decimal" || (Number.isInteger(quotient) && !(isWholeStep && value % divisor))
  );
}
