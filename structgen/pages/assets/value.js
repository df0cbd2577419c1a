// A value as rows, one for each field. A row is a place from `placesOf`, with its `evidence`;
// the review page adds `problem`, `change` and `isAbsent`.

const ROWS_AT_ONCE = 300;
const LONGEST_SHOWN = 2000;

class ValueView {
  constructor(root) {
    this.root = root;
    this.list = element("div");
    this.more = element("button", { class: "more", hidden: "" });
    this.more.onclick = () => this.showFirst(this.limit + ROWS_AT_ONCE);
    root.append(this.list, this.more);
    this.clear();
  }

  clear() {
    this.rows = [];
    this.showFirst(ROWS_AT_ONCE);
    this.root.scrollTop = 0;
  }

  /** `hues` has the colour of each row whose evidence is marked, by pointer. */
  show(rows, hues) {
    this.hues = hues;
    // The root object gets no row of its own, unless it is empty or has evidence or a problem.
    this.rows = rows.filter(
      (row) =>
        row.path.length ||
        isLeaf(row.value) ||
        row.evidence ||
        row.problem ||
        Array.isArray(row.value),
    );
    this.showFirst(this.limit);
  }

  showFirst(limit) {
    this.limit = limit;
    const shown = this.rows.slice(0, limit).map((row) => appearanceOf(row, this.hues));
    reconcile(this.list, shown, JSON.stringify, rowElement);
    this.more.hidden = this.rows.length <= limit;
    this.more.textContent = `Show more (${counted(this.rows.length - limit, "field")} left)`;
  }

  elementOf(pointer) {
    return [...this.list.children].find((row) => row.dataset.pointer === pointer);
  }

  activate(pointer, { scroll }) {
    const position = this.rows.findIndex((row) => row.pointer === pointer);
    if (position >= this.limit) this.showFirst(position + ROWS_AT_ONCE);
    for (const [index, row] of [...this.list.children].entries()) {
      row.classList.toggle("active", index === position);
      const button = row.querySelector(".content");
      button.tabIndex = index === Math.max(position, 0) ? 0 : -1;
      button.ariaCurrent = index === position ? "true" : null;
      if (index === position && scroll) reveal(this.root, row);
    }
  }
}

const DOUBTS = new Map([
  ["cut", "Cut short or filled in, not written by the model"],
  ["check", "A validator complained of it"],
  ["not_stated", "The schema demands a value, and the text gives none"],
  ["ambiguous", "The text can be read in two ways"],
  ["unsure", "Its confidence is below the threshold"],
]);

function appearanceOf({ pointer, path, value, evidence, problem, change, isAbsent }, hues) {
  const step = path.at(-1) ?? "value";
  let [text, kind] = ["", "group"];
  if (isAbsent) [text, kind] = ["not given", "blank"];
  else if (value === "") [text, kind] = ["empty text", "blank"];
  else if (isEmpty(value)) [text, kind] = [value ? "none" : "null", "blank"];
  else if (isLeaf(value))
    [text, kind] = [plainText(value), typeof value === "string" ? "text" : "literal"];
  else if (Array.isArray(value)) text = counted(value.length, "item");
  return {
    pointer,
    label: typeof step === "number" ? `#${step + 1}` : step,
    depth: Math.max(path.length - 1, 0),
    text: shortened(text, LONGEST_SHOWN),
    kind,
    hue: hues.get(pointer),
    evidence,
    problem,
    change,
  };
}

function rowElement({ pointer, label, depth, text, kind, hue, evidence, problem, change }) {
  const { span, page, confidence, doubt, isLost } = evidence ?? {};
  const isUnplaced = evidence && span === null && kind !== "blank" && kind !== "group";
  const row = element(
    "div",
    {
      class: `row ${kind}${change ? " changed" : ""}${problem ? " invalid" : ""}`,
      "data-pointer": pointer,
    },
    element(
      "span",
      { class: "key" },
      hue && tinted(element("span", { class: "swatch" }), hue),
      element("bdi", {}, label),
    ),
    element(
      "button",
      {
        class: "content",
        "aria-description": pointer || "value",
        "aria-label": text ? null : label,
      },
      element("bdi", {}, text),
    ),
    element(
      "span",
      { class: "facts" },
      doubt && Object.assign(tag(doubt, "warn"), { title: DOUBTS.get(doubt) ?? "" }),
      isLost ? tag("not found again", "warn") : isUnplaced && element("span", {}, "not in text"),
      page && element("span", {}, `p. ${page}`),
      confidenceBadge(confidence),
    ),
    change &&
      element("span", { class: "change" }, change.verb, " ", element("bdi", {}, change.before)),
    problem && element("span", { class: "problem" }, problem),
  );
  row.style.setProperty("--depth", Math.min(depth, 6));
  return row;
}
