// The document and the value side by side, with one active field: a click on either finds the other.

class Panes {
  constructor(onActivate = () => {}) {
    this.document = new DocumentView(byId("document"));
    this.value = new ValueView(byId("value"));
    this.active = null;
    this.onActivate = onActivate;

    this.document.root.addEventListener("click", ({ target, detail }) => {
      // A double click selects a word, so its first click was not meant to change the field.
      if (detail <= 1) this.beforeClick = this.active;
      else if (this.document.selection()) this.activate(this.beforeClick, { inDocument: false });
      // Where spans overlap, each click goes on to the next of their fields.
      const pointers = this.document.selection() ? [] : this.document.pointersAt(target);
      const next = pointers[(pointers.indexOf(this.active) + 1) % pointers.length];
      if (next !== undefined) this.activate(next, { inDocument: false });
    });
    this.value.root.addEventListener("click", ({ target }) => {
      const row = target.closest(".row");
      if (row) this.activate(row.dataset.pointer, { inDocument: !this.document.selection() });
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
    const placed = rows.map(({ pointer, evidence }) => ({ pointer, span: evidence?.span }));
    if (text)
      this.document.show(
        text,
        placed.filter(({ span }) => span),
      );
    this.value.show(rows);
    this.activate(this.active, { inDocument: false, inValue: false });
  }

  activate(pointer, { inDocument = true, inValue = true } = {}) {
    this.active = pointer;
    this.document.activate(pointer, { scroll: inDocument });
    this.value.activate(pointer, { scroll: inValue });
    this.onActivate();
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
