// The document and the value side by side, with one active field: a click on either finds the other.

const HUES = [95, 155, 320, 215, 45, 285, 125, 5];

class Panes {
  constructor(onActivate = () => {}) {
    this.document = new DocumentView(byId("document"));
    this.value = new ValueView(byId("value"));
    this.active = null;
    this.onActivate = onActivate;
    this.hues = new Map();

    this.document.root.addEventListener("click", (event) =>
      this.onDocumentClick(event, () => this.document.pointersAt(event.target)),
    );
    this.value.root.addEventListener("click", ({ target }) => {
      const row = target.closest(".row");
      if (row) this.activate(row.dataset.pointer, { inDocument: !this.selection() });
    });
  }

  /** `pointersThere` gives the fields whose evidence was clicked. */
  onDocumentClick({ detail }, pointersThere) {
    // A double click selects a word, so its first click was not meant to change the field.
    if (detail <= 1) this.beforeClick = this.active;
    else if (this.selection()) this.activate(this.beforeClick, { inDocument: false });
    // Where spans overlap, each click goes on to the next of their fields.
    const pointers = this.selection() ? [] : pointersThere();
    const next = pointers[(pointers.indexOf(this.active) + 1) % pointers.length];
    if (next !== undefined) this.activate(next, { inDocument: false });
  }

  selection() {
    return this.document.selection();
  }

  /** A field keeps its colour in all the items of a list, and from one value to the next. */
  spansOf(rows) {
    return rows
      .filter((row) => row.evidence?.span)
      .map(({ pointer, field, evidence }) => {
        if (!this.hues.has(field)) this.hues.set(field, HUES[this.hues.size % HUES.length]);
        return { pointer, span: evidence.span, hue: this.hues.get(field) };
      });
  }

  get activeRow() {
    return this.value.rows.find((row) => row.pointer === this.active);
  }

  clear() {
    this.active = null;
    this.value.clear();
  }

  /** Without a text, the document pane is left as it is. */
  show(text, rows) {
    const placed = this.spansOf(rows);
    if (text) this.document.show(text, placed);
    this.value.show(rows, new Map(placed.map(({ pointer, hue }) => [pointer, hue])));
    this.activate(this.active, { inDocument: false, inValue: false });
  }

  activate(pointer, { inDocument = true, inValue = true } = {}) {
    this.active = pointer;
    this.onActivate(); // first, as it may change the room that the panes have
    this.document.activate(pointer, { scroll: inDocument });
    this.value.activate(pointer, { scroll: inValue });
  }

  step(by) {
    const { rows } = this.value;
    const next = rows[rows.indexOf(this.activeRow) + by];
    if (next) this.activate(next.pointer);
    this.focus();
  }

  focus() {
    this.value.elementOf(this.active)?.querySelector(".content").focus({ preventScroll: true });
  }
}
