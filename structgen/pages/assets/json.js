// JSON that comes out as it went in. Objects are Maps, so that any key is safe and keeps its
// place, and numbers keep their digits.

class JsonNumber {
  constructor(text) {
    this.text = text;
  }
}

const JSON_TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}]|[^\s,:[\]{}]+/g;
const JSON_WORDS = new Map([
  ["true", true],
  ["false", false],
  ["null", null],
]);

/** For text that is known to be JSON. */
function parseJson(text) {
  const tokens = text.match(JSON_TOKEN);
  let next = 0;
  const closes = (bracket) => tokens[next] === bracket && ++next;
  const read = () => {
    const token = tokens[next++];
    if (token === "[") {
      const items = [];
      while (!closes("]")) items.push(read());
      return items;
    }
    if (token === "{") {
      const members = new Map();
      while (!closes("}")) members.set(read(), read());
      return members;
    }
    if (token[0] === '"') return JSON.parse(token);
    return JSON_WORDS.has(token) ? JSON_WORDS.get(token) : new JsonNumber(token);
  };
  return read();
}

/** For text that a person typed. Throws an error that says what is wrong. */
function readJson(text) {
  JSON.parse(text);
  return parseJson(text);
}

function writeJson(value) {
  if (value instanceof JsonNumber) return value.text;
  if (Array.isArray(value)) return `[${value.map(writeJson).join(", ")}]`;
  if (value instanceof Map) {
    return `{${[...value].map((member) => member.map(writeJson).join(": ")).join(", ")}}`;
  }
  // Some readers of JSON Lines would take these for the end of a line.
  const escape = (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value).replace(/[\x85\u2028\u2029]/g, escape);
}

/** Indented, with whatever fits in `width` on one line. */
function prettyJson(value, width = 72, indent = "", used = 0) {
  const flat = writeJson(value);
  if (isLeaf(value) || indent.length + used + flat.length <= width) return flat;
  const inner = `${indent}  `;
  const lines = childrenOf(value).map(([step, child]) => {
    const key = value instanceof Map ? `${writeJson(step)}: ` : "";
    return inner + key + prettyJson(child, width, inner, key.length);
  });
  return `${flat[0]}\n${lines.join(",\n")}\n${indent}${flat.at(-1)}`;
}

const isContainer = (value) => Array.isArray(value) || value instanceof Map;
const childrenOf = (value) => (isContainer(value) ? [...value.entries()] : []);
const isLeaf = (value) => !isContainer(value) || (value.length ?? value.size) === 0;
const isEmpty = (value) => value === null || value === "" || (isContainer(value) && isLeaf(value));
const plainText = (value) => (typeof value === "string" ? value : writeJson(value));

const pointerTo = (parent, step) =>
  `${parent}/${String(step).replaceAll("~", "~0").replaceAll("/", "~1")}`;

const stepsIn = (pointer) =>
  pointer
    .split("/")
    .slice(1)
    .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));

/** A value and all that is in it, parents first. `field` is the path without list positions. */
function placesOf(value) {
  const places = [];
  const visit = (place) => {
    places.push(place);
    for (const [step, child] of childrenOf(place.value)) {
      const isItem = typeof step === "number";
      visit({
        value: child,
        path: [...place.path, step],
        pointer: pointerTo(place.pointer, step),
        field: isItem ? place.field : pointerTo(place.field, step),
      });
    }
  };
  visit({ value, path: [], pointer: "", field: "" });
  return places;
}
